# Prometheus node_exporter with its default collectors: the part that common host rules read.
job: node-exporter
port: 9100
families:
  - each: node
    metrics:
      node_load1: {shows: load}
      node_load5: {shows: load}
      node_load15: {shows: load}
      node_time_seconds: {shows: time}
      node_boot_time_seconds: 1734318000
      node_memory_MemTotal_bytes: 2.16e12
      node_memory_MemAvailable_bytes: {base: 2.16e12, shows: memory_used, scale: -2.16e12, whole: true}
      node_memory_MemFree_bytes: {base: 1.9e12, shows: memory_used, scale: -2.16e12, whole: true}
      node_memory_Cached_bytes: 2.5e11
      node_memory_Buffers_bytes: 1e10
      node_memory_SwapTotal_bytes: 0
      node_memory_SwapFree_bytes: 0
      node_vmstat_pgmajfault: {per_second: 0.2, whole: true}
      node_vmstat_oom_kill: 0
      node_timex_offset_seconds: {shows: clock_offset}
      node_timex_sync_status: 1
      node_timex_maxerror_seconds: 0.02
      node_filefd_allocated: 12000
      node_filefd_maximum: 9.223372036854776e18
      node_nf_conntrack_entries: 2400
      node_nf_conntrack_entries_limit: 2097152
      node_textfile_scrape_error: 0
  - each: node
    labels:
      domainname: (none)
      machine: x86_64
      nodename: "{node}"
      release: 5.15.0-1063-nvidia
      sysname: Linux
      version: "#64-Ubuntu SMP"
    metrics:
      node_uname_info: 1
  - each: node
    labels: {controller: "0"}
    metrics:
      node_edac_correctable_errors_total: 0
      node_edac_uncorrectable_errors_total: 0
  - each: node
    labels: {chip: platform_coretemp_0, sensor: temp1}
    metrics:
      node_hwmon_temp_celsius: {shows: temperature, whole: true}
      node_hwmon_temp_max_celsius: 90
      node_hwmon_temp_crit_celsius: 100
      node_hwmon_temp_crit_alarm_celsius: 0

  # Idle time is what the other modes leave, so each CPU's modes add up to the clock.
  - each: cpu
    labels: {cpu: "{name}", mode: idle}
    metrics: {node_cpu_seconds_total: {counts: utilisation, scale: -1, per_second: 1}}
  - each: cpu
    labels: {cpu: "{name}", mode: user}
    metrics: {node_cpu_seconds_total: {counts: utilisation, scale: 0.85}}
  - each: cpu
    labels: {cpu: "{name}", mode: system}
    metrics: {node_cpu_seconds_total: {counts: utilisation, scale: 0.14}}
  - each: cpu
    labels: {cpu: "{name}", mode: iowait}
    metrics: {node_cpu_seconds_total: {counts: utilisation, scale: 0.01}}

  - each: mount
    labels: {device: "{device}", fstype: "{fstype}", mountpoint: "{name}"}
    metrics:
      node_filesystem_size_bytes: 3.8e12
      node_filesystem_free_bytes: {base: 3.8e12, shows: used, scale: -3.8e12, whole: true}
      node_filesystem_avail_bytes: {base: 3.76e12, shows: used, scale: -3.76e12, whole: true}
      node_filesystem_files: 2.3e8
      node_filesystem_files_free: 2.1e8
      node_filesystem_readonly: 0
      node_filesystem_device_error: 0
  - each: disk
    labels: {device: "{name}"}
    metrics:
      node_disk_reads_completed_total: {counts: operations, whole: true}
      node_disk_writes_completed_total: {counts: operations, whole: true}
      node_disk_read_bytes_total: {counts: operations, scale: 131072, whole: true}
      node_disk_written_bytes_total: {counts: operations, scale: 131072, whole: true}
      node_disk_read_time_seconds_total: {counts: operations, scale: 0.001}
      node_disk_write_time_seconds_total: {counts: operations, scale: 0.001}
      node_disk_io_time_seconds_total: {counts: operations, scale: 0.0015}
      node_disk_io_time_weighted_seconds_total: {counts: operations, scale: 0.002}
  - each: nic
    labels: {device: "{name}"}
    metrics:
      node_network_up: 1
      node_network_speed_bytes: 1.25e10
      node_network_carrier_changes_total: 2
      node_network_receive_bytes_total: {counts: throughput, whole: true}
      node_network_transmit_bytes_total: {counts: throughput, whole: true}
      node_network_receive_packets_total: {counts: throughput, scale: 0.001, whole: true}
      node_network_transmit_packets_total: {counts: throughput, scale: 0.001, whole: true}
      node_network_receive_errs_total: 0
      node_network_transmit_errs_total: 0
      node_network_receive_drop_total: 0
      node_network_transmit_drop_total: 0

  # There is no BER here: a degrading link shows only as symbol errors.
  - each: port
    labels: {device: "{name}", port: "1"}
    metrics:
      node_infiniband_state_id: 4
      node_infiniband_physical_state_id: 5
      node_infiniband_rate_bytes_per_second: 5e10
      node_infiniband_symbol_error_total: {counts: symbol_errors, whole: true}
      node_infiniband_link_downed_total: 0
      node_infiniband_link_error_recovery_total: 0
      node_infiniband_local_link_integrity_errors_total: 0
      node_infiniband_port_errors_received_total: 0
      node_infiniband_port_discards_transmitted_total: 0
      node_infiniband_port_data_transmitted_bytes_total: {counts: throughput, whole: true}
      node_infiniband_port_data_received_bytes_total: {counts: throughput, whole: true}
      node_infiniband_port_transmit_wait_total: {counts: throughput, scale: 1e-7, whole: true}
