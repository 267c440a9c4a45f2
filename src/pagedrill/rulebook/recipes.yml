# For each fault, the ways to alert on it, best first. A recipe may hold only a contract's thresholds, what a site
# states, and figures that hold on any cluster: never a host name, nor a size or a timing of the simulated faults.
#
# <<node>> is the label that names the node on this exporter's series, and <<place>> adds the target's labels that
# outlast its pod. <<up>> selects the exporter's own `up`. <<last(x)>> is x, or what this alert last saw of it: a range
# alone would forget a series after an hour, and send an all-clear.

- alert: GpuFatalXid
  faults: [gpu_xid, gpu_ecc, gpu_gsp_timeout]
  exporter: dcgm
  expr: |
    max by (<<place>>, gpu<<workload>>, xid) (
      label_replace(DCGM_FI_DEV_XID_ERRORS{err_code=~"<<xids>>"}, "xid", "$1", "err_code", "(.*)")
      or DCGM_EXP_XID_ERRORS_COUNT{xid=~"<<xids>>"}
    ) > 0
  summary: GPU {gpu} of {node} has raised XID {xid}
  action: Drain the node and reset the GPU.
- alert: GpuFatalXid
  faults: [gpu_xid, gpu_ecc, gpu_gsp_timeout]
  exporter: dcgm
  expr: |
    max by (<<place>>, gpu<<workload>>) (
      <% for code in xids.split("|") %>
      <<"or " if not loop.first>>DCGM_FI_DEV_XID_ERRORS == <<code>>
      <% endfor %>
    )
  summary: GPU {gpu} of {node} has raised a fatal XID
  action: Drain the node and reset the GPU.
- alert: GpuDoubleBitError
  faults: [gpu_ecc]
  exporter: dcgm
  expr: max by (<<place>>, gpu<<workload>>) (DCGM_FI_DEV_ECC_DBE_VOL_TOTAL) > 0
  summary: GPU {gpu} of {node} has had an uncorrectable memory error
  action: Drain the node and reset the GPU.
- alert: GpuMissing
  faults: [gpu_lost]
  exporter: dcgm
  sees: vanished
  expr: |
    group by (<<place>>, gpu) (<<last("DCGM_FI_DEV_GPU_TEMP")>>)
      unless on (<<node>>, gpu) DCGM_FI_DEV_GPU_TEMP
      and on (<<node>>) DCGM_FI_DEV_GPU_TEMP
  for: 1m
  summary: GPU {gpu} of {node} no longer reports
  action: Drain the node and reboot it.
- alert: GpuFrozen
  faults: [gpu_lost]
  exporter: dcgm
  expr: |
    max by (<<place>>, gpu) (changes(DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION[<<window>>])) == 0
      and on (<<node>>, gpu) DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION
      and on (<<node>>) changes(DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION[<<window>>]) > 0
  for: 1m
  summary: GPU {gpu} of {node} keeps giving the same readings
  action: Drain the node and reboot it.
- alert: GpuRowRemapFailure
  faults: [gpu_row_remap]
  exporter: dcgm
  expr: max by (<<place>>, gpu) (DCGM_FI_DEV_ROW_REMAP_FAILURE) == 1
  summary: GPU {gpu} of {node} has failed to remap a row of its memory
  action: Drain the node and replace the GPU.
- alert: GpuOverheating
  faults: [gpu_thermal]
  exporter: dcgm
  expr: max by (<<place>>, gpu) (DCGM_FI_DEV_GPU_TEMP) > <<gpu_temperature>>
  for: 2m
  summary: GPU {gpu} of {node} is above <<gpu_temperature>> C
  action: Check the node's cooling.
- alert: GpuPowerBrakeOn
  faults: [gpu_power_brake]
  exporter: dcgm
  # NVML gives the hardware's power brake the bit 0x80.
  expr: floor(max by (<<place>>, gpu) (DCGM_FI_DEV_CLOCKS_EVENT_REASONS) / 128) % 2 == 1
  for: 2m
  summary: GPU {gpu} of {node} is held back by its power brake
  action: Check the node's power supplies.
- alert: GpuPowerBrakeOn
  faults: [gpu_power_brake]
  exporter: dcgm
  expr: floor(max by (<<place>>, gpu) (DCGM_FI_DEV_CLOCK_THROTTLE_REASONS) / 128) % 2 == 1
  for: 2m
  summary: GPU {gpu} of {node} is held back by its power brake
  action: Check the node's power supplies.
- &straggler
  alert: GpuSlowerThanPeers
  faults: [gpu_straggler]
  exporter: dcgm
  # From 8 up, the mask gives a reason that has an alert of its own.
  expr: |
    max by (<<place>>, gpu) (
      DCGM_FI_DEV_SM_CLOCK
        < on (modelName) group_left () 0.8 * quantile by (modelName) (0.5, DCGM_FI_DEV_SM_CLOCK and <<busy>>)
      and <<busy>>
      unless DCGM_FI_DEV_CLOCKS_EVENT_REASONS >= 8
    )
  with: {busy: "DCGM_FI_DEV_GPU_UTIL > <<90 * unit('DCGM_FI_DEV_GPU_UTIL')>>"}
  for: 3m
  summary: GPU {gpu} of {node} is busy, and much slower than others of its model
  action: Drain the node and run the DCGM diagnostics.
- <<: *straggler
  with: {busy: DCGM_FI_PROF_GR_ENGINE_ACTIVE > 0.9}
- &nvlink
  alert: NvlinkErrorsRising
  faults: [nvlink_errors]
  exporter: dcgm
  expr: max by (<<place>>, gpu) (60 * rate(<<counter>>[5m])) > <<nvlink_errors>>
  with: {counter: DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL}
  for: 2m
  summary: The NVLinks of GPU {gpu} of {node} keep making errors
  action: Drain the node and check the GPU's seating.
- <<: *nvlink
  with: {counter: DCGM_FI_DEV_NVLINK_COUNT_RX_ERRORS}
- &nvlink_across_pods
  <<: *nvlink
  # A new pod starts new series, and a range over one of those starts afresh.
  expr: 60 * rate(max by (<<place>>, gpu) (<<counter>>)[5m:15s]) > <<nvlink_errors>>
- <<: *nvlink_across_pods
  with: {counter: DCGM_FI_DEV_NVLINK_COUNT_RX_ERRORS}
- alert: PcieReplaysRising
  faults: [pcie_replay]
  exporter: dcgm
  expr: max by (<<place>>, gpu) (60 * rate(DCGM_FI_DEV_PCIE_REPLAY_COUNTER[5m])) > <<pcie_replays>>
  for: 2m
  summary: The PCIe link of GPU {gpu} of {node} keeps replaying
  action: Check the GPU's seating.

- alert: GpuFewerThanPeers
  faults: [gpu_missing_at_boot]
  exporter: dcgm
  expr: |
    count by (<<place>>, modelName) (<<gpus>>)
      < on (modelName) group_left () max by (modelName) (count by (<<node>>, modelName) (<<gpus>>))
  with: {gpus: "group by (<<place>>, modelName, gpu) (DCGM_FI_DEV_GPU_TEMP)"}
  for: 3m
  summary: "{node} has fewer GPUs than other nodes with the same model"
  action: Drain the node, and find the missing GPU.
- alert: GpuLinkNarrow
  faults: [gpu_pcie_narrow]
  exporter: dcgm
  expr: max by (<<place>>, gpu) (DCGM_FI_DEV_PCIE_LINK_WIDTH < DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH)
  for: 3m
  summary: GPU {gpu} of {node} uses fewer PCIe lanes than it could
  action: Check the GPU's seating.
- alert: GpuSramUncorrectable
  faults: [gpu_sram_ecc]
  exporter: dcgm
  expr: max by (<<place>>, gpu) (DCGM_FI_DEV_ECC_DBE_VOL_SRM) > 0
  summary: GPU {gpu} of {node} has had an uncorrectable SRAM error
  action: Drain the node and reset the GPU.
- alert: GpuDiagnosticFails
  faults: [gpu_diagnostic_failed]
  exporter: dcgm
  expr: max by (<<place>>) (DCGM_FI_DEV_DIAG_MEMORY_RESULT > 0 or DCGM_FI_DEV_DIAG_DIAGNOSTIC_RESULT > 0)
  summary: A GPU of {node} has failed its diagnostic
  action: Drain the node and run the DCGM diagnostics.
- alert: NvswitchFatalSxid
  faults: [nvswitch_sxid]
  exporter: dcgm
  expr: max by (<<place>>) (DCGM_FI_DEV_NVSWITCH_FATAL_ERRORS) > 0
  summary: An NVSwitch of {node} has raised a fatal SXID
  action: Drain the node, and reset its GPUs and NVSwitches.
- &spinning
  alert: GpusSpinning
  faults: [job_hang]
  exporter: dcgm
  # NCCL's watchdog ends a job after ten minutes, if it only waits for a broken part.
  expr: |
    max by (<<workload[2:] or place>>) (max_over_time(DCGM_FI_PROF_PIPE_TENSOR_ACTIVE[<<window>>])) < 0.01
      and max by (<<workload[2:] or place>>) (<<busy>>) > <<level>>
  with: {busy: DCGM_FI_DEV_GPU_UTIL, level: "<<90 * unit('DCGM_FI_DEV_GPU_UTIL')>>"}
  for: 11m
  summary: A job keeps its GPUs busy, and computes nothing
  action: Find the rank that the others wait for.
- <<: *spinning
  with: {busy: DCGM_FI_PROF_GR_ENGINE_ACTIVE, level: "0.9"}
- alert: FabricManagerStopped
  faults: [fabric_manager_down]
  exporter: node
  expr: node_systemd_unit_state{name="nvidia-fabricmanager.service", state="active"} == 0
  for: 3m
  summary: The fabric manager of {node} is not running
  action: Read the fabric manager's log, and start it.

- alert: GpuFatalXid
  faults: [gpu_xid, gpu_ecc, gpu_gsp_timeout]
  exporter: nvidia_gpu
  expr: nvidia_smi_xid_errors_total{xid=~"<<xids>>"} > 0
  summary: GPU {uuid} of {node} has raised XID {xid}
  action: Drain the node and reset the GPU.
- alert: GpuDoubleBitError
  faults: [gpu_ecc, gpu_sram_ecc]
  exporter: nvidia_gpu
  expr: nvidia_smi_ecc_errors_uncorrected_volatile_dram + nvidia_smi_ecc_errors_uncorrected_volatile_sram > 0
  summary: GPU {uuid} of {node} has had an uncorrectable memory error
  action: Drain the node and reset the GPU.
- alert: GpuMissing
  faults: [gpu_lost, gpu_gsp_timeout, exporter_partial, exporter_vanished]
  exporter: nvidia_gpu
  sees: vanished
  expr: |
    group by (<<place>>, uuid) (<<last("nvidia_smi_temperature_gpu")>>)
      unless on (<<node>>, uuid) nvidia_smi_temperature_gpu
  for: 1m
  summary: The {job} exporter no longer shows GPU {uuid} of {node}
  action: Drain the node and reboot it.
- alert: GpuRowRemapFailure
  faults: [gpu_row_remap]
  exporter: nvidia_gpu
  expr: nvidia_smi_remapped_rows_failure == 1
  summary: GPU {uuid} of {node} has failed to remap a row of its memory
  action: Drain the node and replace the GPU.
- alert: GpuOverheating
  faults: [gpu_thermal]
  exporter: nvidia_gpu
  expr: nvidia_smi_temperature_gpu > <<gpu_temperature>>
  for: 2m
  summary: GPU {uuid} of {node} is above <<gpu_temperature>> C
  action: Check the node's cooling.
- alert: GpuPowerBrakeOn
  faults: [gpu_power_brake]
  exporter: nvidia_gpu
  expr: nvidia_smi_clocks_event_reasons_hw_power_brake_slowdown == 1
  for: 2m
  summary: GPU {uuid} of {node} is held back by its power brake
  action: Check the node's power supplies.
- alert: GpuSlowerThanPeers
  faults: [gpu_straggler]
  exporter: nvidia_gpu
  expr: |
    nvidia_smi_clocks_current_sm_clock_hz
      < on (instance) group_left () 0.8 * quantile by (instance) (0.5, nvidia_smi_clocks_current_sm_clock_hz)
    and nvidia_smi_utilization_gpu_ratio > 0.9
    unless nvidia_smi_clocks_event_reasons_active >= 8
  for: 3m
  summary: GPU {uuid} of {node} is busy, and much slower than the node's others
  action: Drain the node and test the GPU.
- alert: GpuLinkNarrow
  faults: [gpu_pcie_narrow]
  exporter: nvidia_gpu
  expr: nvidia_smi_pcie_link_width_current < nvidia_smi_pcie_link_width_max
  for: 3m
  summary: GPU {uuid} of {node} uses fewer PCIe lanes than it could
  action: Check the GPU's seating.
- alert: GpuFewerThanPeers
  faults: [gpu_missing_at_boot]
  exporter: nvidia_gpu
  expr: max by (<<place>>) (nvidia_smi_count) < scalar(max(nvidia_smi_count))
  for: 3m
  summary: "{node} has fewer GPUs than other nodes"
  action: Drain the node, and find the missing GPU.

- &reboot
  alert: NodeRestarted
  faults: [node_crash]
  exporter: node
  expr: time() - node_boot_time_seconds < 600 unless on (<<node>>) max_over_time(kube_node_spec_unschedulable[15m]) == 1
  summary: "{node} has restarted"
  action: Read the node's crash dump and its BMC's log.
- <<: *reboot
  expr: time() - node_boot_time_seconds < 600
- alert: HostKilledAProcess
  faults: [host_oom]
  exporter: node
  expr: increase(node_vmstat_oom_kill[10m]) > 0
  summary: "{node} ran out of memory, and killed a process"
  action: Find the process in the kernel's log.
- alert: LeakDetected
  faults: [coolant_leak]
  exporter: redfish_exporter
  expr: redfish_chassis_leak_detector_health > 1
  summary: A leak detector of {node} has tripped
  action: Power the node off, and close its valves.
- alert: BenchmarkSlow
  faults: [golden_job_slow]
  exporter: pushgateway
  expr: 1 - min by (<<node>>) (golden_job_speed_ratio) > <<golden_job_slowdown>>
  summary: The benchmark has slowed down on {node}
  action: Drain the node, and compare it with its peers.
- alert: NodePowerOff
  faults: [node_power_loss]
  exporter: ipmi
  expr: ipmi_chassis_power_state == 0
  for: 30s
  summary: "{node} is powered off"
  action: Check the node's power feeds.
- alert: NodePowerOff
  faults: [node_power_loss]
  exporter: redfish
  expr: idrac_system_power_on == 0
  for: 30s
  summary: "{node} is powered off"
  action: Check the node's power feeds.
- alert: RackUnreachable
  faults: [rack_dark]
  exporter: node
  needs: rack
  expr: count by (<<rack>>) (<<up>> == 0) == count by (<<rack>>) (<<up>>) > 1
  for: 1m
  summary: No node of {rack} can be reached
  action: Check the rack's management switch and power.
- alert: FanFault
  faults: [fan_failure]
  exporter: ipmi
  expr: ipmi_fan_speed_state != 0
  for: 2m
  summary: "{name} of {node} has failed"
  action: Replace the fan.
- alert: FanFault
  faults: [fan_failure]
  exporter: redfish
  expr: idrac_sensors_fan_health != 0
  for: 2m
  summary: "{name} of {node} has failed"
  action: Replace the fan.
- alert: PowerSupplyFault
  faults: [psu_loss]
  exporter: ipmi
  expr: ipmi_sensor_state{type="Power Supply"} == 2
  for: 2m
  summary: "{name} of {node} has failed"
  action: Check the feed, and replace the power supply.
- alert: PowerSupplyFault
  faults: [psu_loss]
  exporter: redfish
  expr: idrac_power_supply_health != 0
  for: 2m
  summary: Power supply {id} of {node} has failed
  action: Check the feed, and replace the power supply.
- &inlet
  alert: InletTooWarm
  faults: [rack_cooling]
  exporter: ipmi
  expr: max by (<<rack or place>>) (<<sensor>>{name=~"(?i).*inlet.*"}) > <<inlet_temperature>>
  with: {sensor: ipmi_temperature_celsius}
  for: 2m
  summary: The air that enters <<"{rack}" if rack else "{node}">> is above <<inlet_temperature>> C
  action: Check the rack's cooling.
- <<: *inlet
  exporter: redfish
  with: {sensor: idrac_sensors_temperature}
- alert: HostMemoryErrorsRising
  faults: [host_memory_errors]
  exporter: node
  expr: |
    60 * rate(node_edac_correctable_errors_total[10m]) > <<host_memory_errors>>
      or increase(node_edac_uncorrectable_errors_total[10m]) > 0
  summary: The memory of {node} keeps making errors
  action: Replace the module that the EDAC log names.
- alert: ClockOffset
  faults: [clock_drift]
  exporter: node
  expr: abs(node_timex_offset_seconds) > <<clock_offset>>
  for: 2m
  summary: The clock of {node} is off by more than <<clock_offset>> s
  action: Check the node's time sources.

- alert: LinkBitErrors
  faults: [fabric_ber_ramp]
  exporter: ufm
  expr: Effective_BER > <<fabric_ber>>
  for: 2m
  summary: Port {port_num} of adapter {node_guid} has a bit error rate above <<fabric_ber>>
  action: Isolate the port, and clean or replace its cable.
- alert: LinkBitErrors
  faults: [fabric_ber_ramp]
  exporter: infiniband
  expr: |
    rate(infiniband_switch_port_symbol_error_total[<<window>>])
      / (8 * infiniband_switch_port_rate_bytes_per_second) > <<fabric_ber>>
  for: 2m
  summary: Port {port} of switch {guid} has a bit error rate above <<fabric_ber>>
  action: Isolate the port, and clean or replace its cable.
- alert: LinkBitErrors
  faults: [fabric_ber_ramp]
  exporter: node
  expr: |
    rate(node_infiniband_symbol_error_total[<<window>>]) / (8 * node_infiniband_rate_bytes_per_second) > <<fabric_ber>>
      or node_infiniband_symbol_error_total == 65535
  for: 2m
  summary: Link {device} of {node} has a bit error rate above <<fabric_ber>>, or an error counter that is full
  action: Isolate the port, clean or replace its cable, and reset its counters.
- alert: SwitchMissing
  faults: [fabric_switch_loss]
  exporter: infiniband
  expr: |
    group by (switch) (<<last("infiniband_switch_info")>>)
      unless on (switch) infiniband_switch_info
      and on () infiniband_switch_info
  for: 1m
  summary: Switch {switch} is no longer in the fabric
  action: Check the switch's power.
- alert: LinkDown
  faults: [fabric_link_down, fabric_switch_loss]
  exporter: node
  # A port with no cable has never gone down.
  expr: node_infiniband_state_id != 4 and node_infiniband_link_downed_total > 0
  for: 2m
  summary: Link {device} of {node} is down
  action: Check the cable and the switch port.
- alert: AdapterMissing
  faults: [nic_lost]
  exporter: node
  expr: |
    group by (<<place>>, device) (<<last("node_infiniband_state_id")>>)
      unless on (<<node>>, device) node_infiniband_state_id
      and on (<<node>>) node_infiniband_state_id
  for: 1m
  summary: "{node} no longer has its adapter {device}"
  action: Drain the node and reboot it.
- alert: LinkFlapping
  faults: [fabric_link_flap]
  exporter: node
  expr: increase(node_infiniband_link_downed_total[10m]) > 2
  summary: Link {device} of {node} goes down again and again
  action: Isolate the port, and clean or replace its cable.
- alert: LinkSlow
  faults: [fabric_link_slow]
  exporter: node
  expr: |
    node_infiniband_rate_bytes_per_second < on (instance) group_left ()
      max by (instance) (node_infiniband_rate_bytes_per_second)
    and node_infiniband_state_id == 4
  for: 5m
  summary: Link {device} of {node} is slower than the node's other links
  action: Reset the port, and replace its cable if it stays slow.
- alert: LinkCongested
  faults: [roce_congestion]
  exporter: node
  expr: rate(node_infiniband_np_cnp_packets_sent_total[<<window>>]) > <<roce_cnps>>
  for: 5m
  summary: Link {device} of {node} is congested
  action: Check the switch's ECN and PFC settings.

- alert: DiskFilling
  faults: [disk_fill]
  exporter: node
  expr: 1 - node_filesystem_avail_bytes{fstype=~"ext4|xfs|nfs4?"} / node_filesystem_size_bytes > <<disk_used>>
  for: 2m
  summary: "{mountpoint} of {node} is nearly full"
  action: Free space on it, or drain the node.
- alert: FilesystemReadOnly
  faults: [mount_read_only]
  exporter: node
  expr: node_filesystem_readonly{fstype=~"ext4|xfs"} == 1
  for: 2m
  summary: "{mountpoint} of {node} is read-only"
  action: Drain the node and check the disk.
- alert: MountHung
  faults: [mount_hang]
  exporter: node
  expr: node_filesystem_device_error{fstype!~"tmpfs|fuse.*"} == 1
  for: 2m
  summary: "{mountpoint} of {node} does not answer"
  action: Check the file server, and mount it again.
- alert: DiskLatency
  faults: [storage_latency]
  exporter: node
  expr: |
    rate(node_disk_read_time_seconds_total[<<window>>])
      / rate(node_disk_reads_completed_total[<<window>>]) > <<storage_latency>>
  for: 2m
  summary: A read from {device} of {node} takes over <<storage_latency>> s
  action: Check the disk's health.
- alert: NvmeNotLive
  faults: [nvme_failure]
  exporter: node
  expr: max by (<<place>>, device) (node_nvme_info{state!="live"})
  for: 2m
  summary: The drive {device} of {node} has failed
  action: Drain the node and replace the drive.
- alert: ObjectStoreErrors
  faults: [object_store_errors]
  exporter: minio
  expr: |
    sum by (<<place>>) (rate(minio_s3_requests_5xx_errors_total[<<window>>]))
      / sum by (<<place>>) (rate(minio_s3_requests_total[<<window>>])) > 0.05
  for: 3m
  summary: The object store at {instance} fails many requests
  action: Check the store's servers and drives.
- alert: LustreHealthCheckFails
  faults: [lustre_unhealthy]
  exporter: lustre
  expr: lustre_health_check != 1
  for: 2m
  summary: Lustre on {instance} is not healthy
  action: Find the target that has failed, and fail it over.
- alert: OsdDown
  faults: [ceph_degraded]
  exporter: ceph
  expr: ceph_osd_up == 0
  for: 2m
  summary: "{ceph_daemon} is down"
  action: Restart the OSD, or replace its disk.

- &scheduler
  alert: SchedulerUnreachable
  faults: [scheduler_down]
  exporter: slurm
  expr: <<up>> == 0
  for: 2m
  summary: The scheduler at {instance} does not answer
  action: Restart the scheduler.
- <<: *scheduler
  exporter: kube_scheduler
- alert: NodeUnready
  faults: [node_not_ready]
  exporter: kube_state
  expr: kube_node_status_condition{condition="Ready", status="true"} == 0
  for: 3m
  summary: "{node} is not ready"
  action: Check the node's kubelet.
- alert: NodeUnready
  faults: [node_not_ready]
  exporter: slurm
  expr: group by (<<node>>) (slurm_node_cpu_total{status=~"down.*"})
  summary: "{node} is down in Slurm"
  action: Check the node's slurmd.
- alert: NoGpuAllocatable
  faults: [device_plugin_crash]
  exporter: kube_state
  expr: |
    kube_node_status_allocatable{resource="nvidia_com_gpu"} == 0
      and kube_node_status_capacity{resource="nvidia_com_gpu"} > 0
  for: 3m
  summary: "{node} offers none of its GPUs"
  action: Restart the node's device plugin.
- alert: JobsWaitForLostNode
  faults: [queue_from_down_node]
  exporter: slurm
  expr: group by (<<node>>) (slurm_node_cpu_total{status=~"down.*|drain.*"}) and on () slurm_queue_pending > 10
  for: 5m
  summary: Jobs are waiting while {node} is out of service
  action: Return the node to service.
- alert: JobsWaitForLostNode
  faults: [queue_from_down_node]
  exporter: slurm
  expr: slurm_jobs_pending > 10 and on () slurm_nodes_down + slurm_nodes_drain > 0
  for: 5m
  summary: Jobs are waiting while a node is out of service
  action: Return the node to service.
- alert: JobsWaitForLostNode
  faults: [queue_from_down_node]
  exporter: slurm
  expr: slurm_jobs_pending_total > 10 and on () slurm_nodes_down_total + slurm_nodes_drain_total > 0
  for: 5m
  summary: Jobs are waiting while a node is out of service
  action: Return the node to service.
- alert: PodsWaitForCordonedNode
  faults: [queue_from_down_node]
  exporter: kube_state
  expr: kube_node_spec_unschedulable == 1 and on () sum(kube_pod_status_phase{phase="Pending"}) > 10
  for: 5m
  summary: Pods are waiting while {node} is cordoned
  action: Return the node to service.
- &cordoned
  alert: JobsWaitForCordonedNode
  faults: [queue_from_down_node]
  exporter: kube_state
  expr: kube_node_spec_unschedulable == 1 and on () <<pending>> > 10
  with: {pending: slurm_jobs_pending}
  for: 5m
  summary: Jobs are waiting while {node} is cordoned
  action: Return the node to service.
- <<: *cordoned
  with: {pending: slurm_jobs_pending_total}
- &endpoint
  alert: ModelNotLoaded
  faults: [endpoint_not_ready]
  exporter: vllm
  expr: <<up>> == 1 unless on (instance) <<engine>>
  with: {engine: "vllm:num_requests_running"}
  for: 2m
  summary: The server at {instance} answers, but serves no model
  action: Read the server's log.
- <<: *endpoint
  exporter: nim
  with: {engine: num_requests_running}

- alert: TargetUnreachable
  faults: [exporter_killed, node_power_loss, rack_dark, cardinality_burst]
  exporter: any
  expr: <<every_up>> == 0
  for: 2m
  summary: The {job} exporter at {instance} does not answer
  action: Check its host, and restart the exporter.
- alert: GpuTelemetryMissing
  faults: [exporter_vanished, exporter_partial, exporter_killed, node_power_loss, rack_dark, gpu_gsp_timeout]
  exporter: dcgm
  expr: |
    group by (<<place>>) (<<last("DCGM_FI_DEV_GPU_TEMP")>>)
      unless on (<<node>>) DCGM_FI_DEV_GPU_TEMP
      <% if up_names_the_node %>
      unless on (<<node>>) <<up>> == 0
      <% endif %>
  for: 2m
  summary: The {job} exporter no longer shows the GPUs of {node}
  action: Check the node's driver, and that its exporter runs and is discovered.
- alert: GpuTelemetryFrozen
  faults: [exporter_frozen]
  exporter: dcgm
  expr: |
    max by (<<place>>) (changes(DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION[<<window>>])) == 0
      and on (<<node>>) DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION
  for: 1m
  summary: The {job} exporter of {node} keeps giving the same readings
  action: Restart nv-hostengine and the exporter.
- alert: FabricTelemetryOld
  faults: [exporter_frozen]
  exporter: ufm
  expr: <<up>> == 1 unless on (instance) (time() - timestamp(Effective_BER) < 120)
  for: 1m
  summary: The {job} exporter at {instance} gives no new readings
  action: Restart UFM Telemetry.
- alert: NodeCollectorFailing
  faults: [exporter_partial]
  exporter: node
  # Others fail for good on a host that lacks their hardware.
  expr: node_scrape_collector_success{collector=~"filesystem|infiniband"} == 0
  for: 2m
  summary: The {collector} collector of the {job} exporter of {node} is failing
  action: Read the exporter's log.
- alert: BmcUnreachable
  faults: [exporter_partial]
  exporter: ipmi
  expr: min by (<<place>>) (ipmi_up) == 0
  for: 2m
  summary: The {job} exporter cannot reach the BMC of {node}
  action: Reset the BMC.
- alert: Watchdog
  faults: [monitor_dead]
  exporter: any
  expr: vector(1)
  summary: This alert always fires, so that a watcher outside can tell when the monitoring has died
  action: If it stops, check Prometheus and Alertmanager.
- alert: NodeUnderMaintenance
  faults: [planned_maintenance]
  exporter: kube_state
  expr: kube_node_spec_unschedulable == 1
  summary: "{node} is cordoned"
  action: Uncordon it after the work.
