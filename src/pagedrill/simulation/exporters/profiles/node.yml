# Prometheus node_exporter: the part that host, storage and fabric rules read.
job: node-exporter
port: 9100
prefix: node_
version: 1.12.1
needs: node.reachable
pod: {namespace: monitoring, name: node-exporter, endpoint: https, host_network: true}
off_by_default: [ethtool, mountstats, systemd]
families:
  - each: node
    metrics:
      node_load1: {shows: load}
      node_load5: {shows: load}
      node_load15: {shows: load}
      node_time_seconds: {shows: time, plus: clock_offset}
      node_boot_time_seconds: 1734318000
      node_context_switches_total: {per_second: 40000, whole: true}
      node_memory_MemTotal_bytes: 2.16e12
      node_memory_MemAvailable_bytes: {base: 2.16e12, shows: memory_used, scale: -2.16e12, whole: true}
      node_memory_MemFree_bytes: {base: 1.9e12, shows: memory_used, scale: -2.16e12, whole: true}
      node_memory_Cached_bytes: 2.5e11
      node_memory_Buffers_bytes: 1e10
      node_memory_SwapTotal_bytes: 0
      node_memory_SwapFree_bytes: 0
      node_vmstat_pgmajfault: {per_second: 0.2, whole: true, type: untyped}
      node_vmstat_oom_kill: {type: untyped}
      node_filefd_allocated: 12000
      node_filefd_maximum: 9.223372036854776e18
      node_nf_conntrack_entries: 2400
      node_nf_conntrack_entries_limit: 2097152
      node_nfs_rpcs_total: {per_second: 40, whole: true}
      node_nfs_rpc_retransmissions_total: {counts: mount.hung, scale: 0.1, whole: true}
      node_textfile_scrape_error: 0
      node_scrape_collector_success:
        - {labels: {collector: cpu}, base: 1}
        - {labels: {collector: filesystem}, base: 1}
        - {labels: {collector: infiniband}, shows: exporter.complete}
  - each: node
    labels: {domainname: (none), machine: x86_64, nodename: "{node}", sysname: Linux}
    metrics:
      node_uname_info:
        - {base: 1, labels: {release: 5.15.0-1063-nvidia, version: "#64-Ubuntu SMP"}}
        - {base: 1, labels: {release: 5.15.0-1062-nvidia, version: "#63-Ubuntu SMP"}, while: listed_twice}
  - each: node
    collector: timex
    metrics:
      node_timex_offset_seconds: {shows: clock_offset}
      node_timex_sync_status: {shows: clock_synced}
      node_timex_maxerror_seconds: {base: 16, shows: clock_synced, scale: -15.98}
  - each: node
    collector: edac
    labels: {controller: "0"}
    metrics:
      node_edac_correctable_errors_total: {counts: memory_errors, whole: true}
      node_edac_uncorrectable_errors_total: {counts: fatal_memory_errors}
  - each: node
    collector: hwmon
    labels: {chip: platform_coretemp_0, sensor: temp1}
    metrics:
      node_hwmon_temp_celsius: {shows: temperature, whole: true}
      node_hwmon_temp_max_celsius: 90
      node_hwmon_temp_crit_celsius: 100
      node_hwmon_temp_crit_alarm_celsius: {shows: temperature >= 100}
  - each: node
    collector: systemd
    labels: {name: kubelet.service, type: simple}
    metrics:
      node_systemd_unit_state:
        - {labels: {state: active}, shows: ready}
        - {labels: {state: failed}, shows: not ready}
        - {labels: {state: inactive}}
        - {labels: {state: activating}}
        - {labels: {state: deactivating}}

  # Idle time is what the other modes leave, so each CPU's modes add up to the clock.
  - each: cpu
    labels: {cpu: "{name}"}
    metrics:
      node_cpu_seconds_total:
        - {labels: {mode: idle}, counts: utilisation, scale: -1, per_second: 1}
        - {labels: {mode: user}, counts: utilisation, scale: 0.85}
        - {labels: {mode: system}, counts: utilisation, scale: 0.14}
        - {labels: {mode: iowait}, counts: utilisation, scale: 0.01}
        - {labels: {mode: steal}}

  # A mount that does not answer has no size, and shows as an error. From 1.8.0 the error is in a label too.
  - each: mount
    collector: filesystem
    labels: &mount {device: "{device}", fstype: "{fstype}", mountpoint: "{name}"}
    while: not hung
    metrics:
      node_filesystem_size_bytes: 3.8e12
      node_filesystem_free_bytes: {base: 3.8e12, shows: used, scale: -3.8e12, whole: true}
      node_filesystem_avail_bytes: {base: 3.8e12, shows: used, scale: -3.8e12, whole: true}
      node_filesystem_files: 2.3e8
      node_filesystem_files_free: 2.1e8
  - each: mount
    collector: filesystem
    labels: *mount
    metrics:
      node_filesystem_device_error:
        - {before: 1.8.0, shows: hung}
        - {since: 1.8.0, while: not hung}
        - {since: 1.8.0, while: hung, base: 1, labels: &timeout {device_error: mountpoint timeout}}
      node_filesystem_readonly:
        - {before: 1.7.0, while: not hung, shows: read_only}
        - {since: 1.7.0, before: 1.8.0, shows: read_only}
        - {since: 1.8.0, while: not hung, shows: read_only}
        - {since: 1.8.0, while: hung, labels: *timeout}
  - each: mount
    only: {fstype: [nfs, nfs4]}
    collector: mountstats
    labels: {export: "{device}", mountaddr: 10.21.0.20, operation: READ, protocol: tcp}
    metrics:
      node_mountstats_nfs_operations_requests_total: {counts: hung, scale: -40, per_second: 40, whole: true}
      node_mountstats_nfs_operations_major_timeouts_total: {counts: hung, scale: 0.02, whole: true}
  - each: disk
    collector: diskstats
    labels: {device: "{name}"}
    metrics:
      node_disk_reads_completed_total: {counts: operations, whole: true}
      node_disk_writes_completed_total: {counts: operations, whole: true}
      node_disk_read_bytes_total: {counts: operations, scale: 131072, whole: true}
      node_disk_written_bytes_total: {counts: operations, scale: 131072, whole: true}
      node_disk_read_time_seconds_total: {counts: waiting}
      node_disk_write_time_seconds_total: {counts: waiting}
      node_disk_io_time_seconds_total: {counts: busy}
      node_disk_io_time_weighted_seconds_total: {counts: waiting, scale: 2}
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

  # There is no BER here: a degrading link shows only as symbol errors, in a counter that sticks at 16 bits.
  - each: port
    collector: infiniband
    labels: {device: "{name}", port: "1"}
    while: exporter.complete
    metrics:
      node_infiniband_state_id: {base: 1, shows: up, scale: 3}
      node_infiniband_physical_state_id: {base: 2, shows: up, scale: 3}
      node_infiniband_rate_bytes_per_second: {shows: rate}
      node_infiniband_symbol_error_total:
        {counts: symbol_errors, plus: old_symbol_errors, whole: true, sticks_at: 65535}
      node_infiniband_link_downed_total: {counts: downs, whole: true, sticks_at: 255}
      node_infiniband_link_error_recovery_total: {counts: recoveries, whole: true, sticks_at: 255}
      node_infiniband_local_link_integrity_errors_total: 0
      node_infiniband_port_errors_received_total: {counts: symbol_errors, scale: 0.1, whole: true, sticks_at: 65535}
      node_infiniband_port_discards_transmitted_total: {counts: downs, scale: 40, whole: true, sticks_at: 65535}
      node_infiniband_port_data_transmitted_bytes_total: {counts: throughput, whole: true}
      node_infiniband_port_data_received_bytes_total: {counts: throughput, whole: true}
      node_infiniband_port_packets_transmitted_total: {counts: throughput, scale: 0.00025, whole: true}
      node_infiniband_port_packets_received_total: {counts: throughput, scale: 0.00025, whole: true}
      node_infiniband_port_transmit_wait_total: {counts: transmit_wait, whole: true}
      # RoCE
      node_infiniband_np_cnp_packets_sent_total: &congestion {counts: congestion, whole: true, since: 1.11.0}
      node_infiniband_rp_cnp_packets_handled_total: *congestion
      node_infiniband_np_ecn_marked_roce_packets_received_total:
        {counts: congestion, scale: 4, whole: true, since: 1.11.0}
      node_infiniband_roce_adp_retransmits_total: {counts: congestion, scale: 0.001, whole: true, since: 1.11.0}
      node_infiniband_out_of_sequence_packets_received_total: &lossless {since: 1.11.0}
      node_infiniband_packet_sequence_errors_total: *lossless
      node_infiniband_local_ack_timeout_errors_total: *lossless
      node_infiniband_out_of_buffer_drops_total: *lossless
  - each: port
    collector: ethtool
    type: untyped
    labels: {device: "{netdev}"}
    metrics:
      node_ethtool_received_prio3_pause: {counts: congestion, scale: 0.5, whole: true}
      node_ethtool_transmitted_prio3_pause: {counts: congestion, scale: 0.5, whole: true}
