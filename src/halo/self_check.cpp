#include "core/numbers.hpp"
#include "device/run_tile.hpp"
#include "device/waits.hpp"
#include "halo/exchanger.hpp"

#include <algorithm>
#include <cstring>

namespace halolink::halo {
namespace {

using Image = std::vector<std::byte>;

/// Calls `change(part, i)` on each number of the element.
template <class Change>
void change_numbers(std::byte* element, const Field& field, Change change) {
  const Element scalar = scalar_of(field.element);
  device::with_number_type(scalar.kind, static_cast<std::uint32_t>(scalar.size), [&](auto part) {
    for (std::size_t i = 0; i < field.element.size; i += scalar.size) {
      std::memcpy(&part, element + i, scalar.size);
      change(part, i);
      std::memcpy(element + i, &part, scalar.size);
    }
  });
}

/// Stores the value that stands for a label. Where there is arithmetic it is a small whole number,
/// so that sums are exact.
void store(std::byte* element, const Field& field, std::uint64_t label, int copies) {
  if (field.rules.sums() || field.rules.has_wall(Wall::Kind::odd)) {
    change_numbers(element, field, [&](auto& part, std::size_t /*offset*/) {
      part = static_cast<std::decay_t<decltype(part)>>((scramble(label) % 4093 + 1) * copies);
    });
    return;
  }
  for (std::size_t i = 0; i < field.element.size; i += sizeof(label)) {
    label = scramble(label + 1);
    std::memcpy(element + i, &label, std::min(sizeof(label), field.element.size - i));
  }
}

void apply_rule(std::byte* element, const Field& field, const WallRule& rule) {
  if (rule.kind == Wall::Kind::constant) std::copy(rule.value.begin(), rule.value.end(), element);
  if (rule.kind != Wall::Kind::odd) return;
  change_numbers(element, field, [&](auto& part, std::size_t offset) {
    using Number = std::decay_t<decltype(part)>;
    using Wrapping = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, Number>;
    Number value{};
    std::memcpy(&value, &rule.value[offset], sizeof(value));
    part = static_cast<Number>(2 * static_cast<Wrapping>(value) - static_cast<Wrapping>(part));
  });
}

/// Of all boxes of a field, one after another.
struct Images {
  Image before;
  Image after;
  std::vector<std::size_t> starts;  ///< By box.
};

/// Collective.
Images make_images(const Domain& domain, const Field& field, std::size_t index) {
  Images images;
  domain.context()->all().together([&] {
    std::size_t bytes = 0;
    for (const ArrayLayout& array : field.arrays) {
      images.starts.push_back(round_up<std::size_t>(bytes, 16));
      bytes = images.starts.back() + array.bytes;
    }
    // Junk differs from rank to rank, so that copying it shows.
    images.before.assign(bytes, static_cast<std::byte>(0x80 + domain.rank() % 127));
    images.after = images.before;
  });
  domain.for_each_expectation(field, [&](const Expectation& element) {
    const std::size_t offset = images.starts[element.box] + field.arrays[element.box].offset_of(
                                                                element.point, element.component);
    const std::uint64_t salt =
        scramble(index << 32U | static_cast<std::uint64_t>(element.component));
    if (element.before) store(&images.before[offset], field, *element.before ^ salt, 1);
    if (element.after) store(&images.after[offset], field, *element.after ^ salt, element.copies);
    for (const WallRule* rule : element.walls)
      if (rule != nullptr) apply_rule(&images.after[offset], field, *rule);
  });
  return images;
}

/// Collective. Names the element that the byte at `offset` belongs to.
std::string locate(const Domain& domain, const Field& field, const Images& images,
                   std::int64_t offset) {
  std::string place = concat("the padding at byte ", offset);
  domain.for_each_expectation(field, [&](const Expectation& element) {
    const std::int64_t into = offset - static_cast<std::int64_t>(images.starts[element.box]) -
                              field.arrays[element.box].offset_of(element.point, element.component);
    if (into < 0 || into >= static_cast<std::int64_t>(field.element.size)) return;
    place = concat("component ", element.component, " at ", spell(element.point, domain.axes()),
                   field.arrays.size() > 1 ? concat(" of box ", element.box) : "");
  });
  return place;
}

/// Collective. Exchanges the images in place, by way of device arrays if the plan is for those.
void exchange_images(Exchanger& exchanger, Subset& part, std::vector<Images>& images) {
  const CommContext& context = *exchanger.domain().context();
  const DevicePointer device = exchanger.plan_device();
  std::vector<device::OwnedMemory> scratch;
  std::vector<void*> arrays;
  device::OwnedStream stream;
  context.all().together([&] {
    if (context.device() != nullptr) stream = device::make_stream(context.device());
    for (Images& field : images) {
      std::byte* all = field.before.data();
      if (device != nullptr && !field.before.empty()) {
        all = scratch.emplace_back(device::allocate(device, field.before.size())).get();
        device::copy_and_wait(device, context.settings(), all, field.before.data(),
                              field.before.size());
      }
      for (const std::size_t start : field.starts) arrays.push_back(all + start);
    }
  });
  exchanger.exchange(part, arrays, stream.get());
  if (device == nullptr) return;
  context.all().together([&] {
    const device::Scope scope(device.get());
    device::wait_for_stream(*device, context.settings(), stream.get());
    auto next = scratch.begin();
    for (Images& field : images) {
      if (field.before.empty()) continue;
      device::copy_and_wait(device, context.settings(), field.before.data(), (next++)->get(),
                            field.before.size());
    }
  });
}

}  // namespace

void self_check(Exchanger& exchanger, Subset& part) {
  const Domain& domain = exchanger.domain();
  const Group& group = domain.context()->all();
  std::vector<Images> images;
  images.reserve(part.fields.size());
  for (const Field& field : part.fields)
    images.push_back(make_images(domain, field, images.size()));
  exchange_images(exchanger, part, images);

  for (std::size_t index = 0; index < images.size(); ++index) {
    const Image& result = images[index].before;
    const auto wrong =
        std::mismatch(result.begin(), result.end(), images[index].after.begin()).first;
    if (!group.any(wrong != result.end())) continue;
    const std::string place =
        locate(domain, part.fields[index], images[index], wrong - result.begin());
    group.together([&] {
      if (wrong == result.end()) return;
      fail("self_check: in field ", index, ", ", place, " is wrong after an exchange of ",
           exchanger.plan().name(), ". Try other HALOLINK_ROUTES, and report it with describe().");
    });
  }
}

}  // namespace halolink::halo
