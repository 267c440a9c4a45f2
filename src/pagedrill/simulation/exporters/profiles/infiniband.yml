# It reads the switches, and knows a host only through `uplink_info`.
# It asks for the extended counters, which have 64 bits and do not saturate.
title: treydock's infiniband_exporter
checked_against: A capture, and source
settings: [collectors, without]
init: {prefix: infiniband_, job: 'infiniband|\bib.?exporter', loose_job: '\bib\b'}
liveness: {rising: [infiniband_switch_port_transmit_data_bytes_total, infiniband_hca_port_transmit_data_bytes_total]}
job: infiniband
runs: cluster
host: fabric-01
port: 9315
off_by_default: [hca, ibswinfo]
families:
  - each: exporter
    labels: {collector: switch}
    metrics:
      infiniband_exporter_collect_errors: 0
      infiniband_exporter_collect_timeouts: 0
  - each: switch
    labels: {guid: "0x{guid}"}
    while: up
    metrics:
      infiniband_switch_info: {base: 1, labels: {lid: "2052", switch: "{name}"}}
  - each: port
    collector: switch
    labels: {guid: "0x{switch_guid}", port: "{switch_port}"}
    while: switch.up
    metrics:
      infiniband_switch_port_symbol_error_total:
        &symbol_errors {counts: symbol_errors, plus: old_symbol_errors, whole: true}
      infiniband_switch_port_link_downed_total: &downs {counts: downs, whole: true}
      infiniband_switch_port_link_error_recovery_total: &recoveries {counts: recoveries, whole: true}
      infiniband_switch_port_receive_errors_total: &receive_errors {counts: symbol_errors, scale: 0.1, whole: true}
      infiniband_switch_port_transmit_discards_total: &discards {counts: downs, scale: 40, whole: true}
      infiniband_switch_port_transmit_wait_total: &waits {counts: transmit_wait, whole: true}
      infiniband_switch_port_transmit_data_bytes_total: &bytes {counts: throughput, whole: true}
      infiniband_switch_port_receive_data_bytes_total: *bytes
      infiniband_switch_port_transmit_packets_total: &packets {counts: throughput, scale: 0.00025, whole: true}
      infiniband_switch_port_receive_packets_total: *packets
      infiniband_switch_port_local_link_integrity_errors_total: 0
      infiniband_switch_port_excessive_buffer_overrun_errors_total: 0
      infiniband_switch_port_rate_bytes_per_second: {shows: rate, while: up}
      infiniband_switch_uplink_info:
        base: 1
        while: up
        labels:
          switch: "{switch}"
          uplink: "{node} {name}"
          uplink_guid: "0x{node_guid}"
          uplink_lid: "{lid}"
          uplink_port: "1"
          uplink_type: CA
  - each: port
    collector: hca
    labels: {guid: "0x{node_guid}"}
    while: up
    metrics:
      infiniband_hca_info: {base: 1, labels: {hca: "{node} {name}", lid: "{lid}"}}
      infiniband_hca_rate_bytes_per_second: {shows: rate}
  - each: port
    collector: hca
    labels: {guid: "0x{node_guid}", port: "1"}
    while: up
    metrics:
      infiniband_hca_port_symbol_error_total: *symbol_errors
      infiniband_hca_port_link_downed_total: *downs
      infiniband_hca_port_link_error_recovery_total: *recoveries
      infiniband_hca_port_receive_errors_total: *receive_errors
      infiniband_hca_port_transmit_discards_total: *discards
      infiniband_hca_port_transmit_wait_total: *waits
      infiniband_hca_port_transmit_data_bytes_total: *bytes
      infiniband_hca_port_receive_data_bytes_total: *bytes
  - each: switch
    collector: ibswinfo
    labels: {guid: "0x{guid}"}
    while: up
    metrics:
      infiniband_switch_temperature_celsius: 53
      infiniband_switch_fan_status_info: {base: 1, labels: {status: OK}}
      infiniband_switch_power_supply_status_info: &supply {base: 1, labels: {psu: "0", status: OK}}
      infiniband_switch_power_supply_dc_power_status_info: *supply
      infiniband_switch_power_supply_fan_status_info: *supply
real_names: |  # infiniband_exporter: its tests and example rules.
  infiniband_exporter_last_execution infiniband_hca_port_buffer_overrun_errors_total
  infiniband_hca_port_dli_mapping_errors_total infiniband_hca_port_excessive_buffer_overrun_errors_total
  infiniband_hca_port_local_link_integrity_errors_total infiniband_hca_port_local_physical_errors_total
  infiniband_hca_port_looping_errors_total infiniband_hca_port_malformed_packet_errors_total
  infiniband_hca_port_multicast_receive_packets_total infiniband_hca_port_multicast_transmit_packets_total
  infiniband_hca_port_qp1_dropped_total infiniband_hca_port_receive_constraint_errors_total
  infiniband_hca_port_receive_packets_total infiniband_hca_port_receive_remote_physical_errors_total
  infiniband_hca_port_receive_switch_relay_errors_total infiniband_hca_port_transmit_constraint_errors_total
  infiniband_hca_port_transmit_packets_total infiniband_hca_port_unicast_receive_packets_total
  infiniband_hca_port_unicast_transmit_packets_total infiniband_hca_port_vl15_dropped_total
  infiniband_hca_port_vl_mapping_errors_total infiniband_hca_raw_rate_bytes_per_second infiniband_hca_uplink_info
  infiniband_switch_fan_rpm infiniband_switch_hardware_info infiniband_switch_port_buffer_overrun_errors_total
  infiniband_switch_port_dli_mapping_errors_total infiniband_switch_port_local_physical_errors_total
  infiniband_switch_port_looping_errors_total infiniband_switch_port_malformed_packet_errors_total
  infiniband_switch_port_multicast_receive_packets_total infiniband_switch_port_multicast_transmit_packets_total
  infiniband_switch_port_qp1_dropped_total infiniband_switch_port_raw_rate_bytes_per_second
  infiniband_switch_port_receive_constraint_errors_total infiniband_switch_port_receive_remote_physical_errors_total
  infiniband_switch_port_receive_switch_relay_errors_total infiniband_switch_port_transmit_constraint_errors_total
  infiniband_switch_port_unicast_receive_packets_total infiniband_switch_port_unicast_transmit_packets_total
  infiniband_switch_port_vl15_dropped_total infiniband_switch_port_vl_mapping_errors_total
  infiniband_switch_power_supply_watts infiniband_switch_uptime_seconds
