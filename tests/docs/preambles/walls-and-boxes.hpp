extern hl::Grid grid;
void set_inflow(const hl::Box& ghosts, hl::Stream stream);
