<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0x1" allowed_nodeset="0x1">
    <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-12]">
      <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[01-11]" pci_busid="0000:00:01.0" pci_type="0604 [8086:0001] [0000:0000] 00">
        <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[10-10]" pci_busid="0000:01:00.0" pci_type="0604 [10b5:0001] [0000:0000] 00">
          <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:0001] [0000:0000] 00"/>
        </object>
        <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[11-11]" pci_busid="0000:01:01.0" pci_type="0604 [10b5:0001] [0000:0000] 00">
          <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0302 [10de:0001] [0000:0000] 00"/>
        </object>
      </object>
      <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[12-12]" pci_busid="0000:00:02.0" pci_type="0604 [8086:0001] [0000:0000] 00">
        <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0302 [10de:0001] [0000:0000] 00"/>
      </object>
    </object>
  </object>
</topology>
