<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3e" complete_cpuset="0x3f" nodeset="0x211" complete_nodeset="0x211" gp_index="17" allowed_cpuset="0x1e" allowed_nodeset="0x11">
    <object type="Package" os_index="7" cpuset="0xe" complete_cpuset="0xe" nodeset="0x1" complete_nodeset="0x1" gp_index="8">
      <info name="CPUModel" value=" Odd &lt;&amp;&gt; chip "/>
      <object type="NUMANode" os_index="0" cpuset="0xe" complete_cpuset="0xe" nodeset="0x1" complete_nodeset="0x1" gp_index="1" local_memory="8589934592"/>
      <object type="L2Cache" cpuset="0xe" complete_cpuset="0xe" nodeset="0x1" complete_nodeset="0x1" gp_index="7" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="16" cache_type="0">
        <info name="Inclusive" value="1"/>
        <object type="Core" os_index="0" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1" gp_index="3">
          <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1" gp_index="2"/>
        </object>
        <object type="Core" os_index="8" cpuset="0xc" complete_cpuset="0xc" nodeset="0x1" complete_nodeset="0x1" gp_index="6">
          <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x1" complete_nodeset="0x1" gp_index="4"/>
          <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x1" complete_nodeset="0x1" gp_index="5"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="2" cpuset="0x30" complete_cpuset="0x30" nodeset="0x210" complete_nodeset="0x210" gp_index="16">
      <object type="NUMANode" os_index="4" cpuset="0x30" complete_cpuset="0x30" nodeset="0x10" complete_nodeset="0x10" gp_index="9" local_memory="4294967296"/>
      <object type="NUMANode" os_index="9" cpuset="0x30" complete_cpuset="0x30" nodeset="0x200" complete_nodeset="0x200" gp_index="10" subtype="HBM" local_memory="1073741824"/>
      <object type="L2Cache" cpuset="0x30" complete_cpuset="0x30" nodeset="0x210" complete_nodeset="0x210" gp_index="15" cache_size="8589934592" depth="2" cache_linesize="128" cache_associativity="0" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x10" complete_cpuset="0x10" nodeset="0x210" complete_nodeset="0x210" gp_index="12">
          <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x210" complete_nodeset="0x210" gp_index="11"/>
        </object>
        <object type="Core" os_index="1" cpuset="0x20" complete_cpuset="0x20" nodeset="0x210" complete_nodeset="0x210" gp_index="14">
          <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x210" complete_nodeset="0x210" gp_index="13"/>
        </object>
      </object>
      <object type="PCIDev" gp_index="99" pci_busid="0000:01:00.0" pci_type="0302 [10de:0001] [0000:0000] 00" pci_link_speed="0"/>
    </object>
  </object>
  <distances2 type="NUMANode" nbobjs="3" kind="5" name="NUMALatency" indexing="os">
    <indexes length="6">0 4 9 </indexes>
    <u64values length="27">10 21 40 22 10 30 41 31 10 </u64values>
  </distances2>
  <cpukind cpuset="0x30">
    <info name="FrequencyMaxMHz" value="2000"/>
    <info name="FrequencyBaseMHz" value="1500"/>
  </cpukind>
  <cpukind cpuset="0x2">
    <info name="FrequencyMaxMHz" value="4000"/>
    <info name="FrequencyBaseMHz" value="3000"/>
  </cpukind>
  <cpukind cpuset="0xc">
    <info name="FrequencyMaxMHz" value="4200"/>
    <info name="FrequencyBaseMHz" value="3000"/>
  </cpukind>
</topology>
