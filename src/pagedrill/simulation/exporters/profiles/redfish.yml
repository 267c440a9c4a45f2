# idrac_exporter, which reads Redfish from several makers' BMCs. Health is 0 OK or 2 critical, and is in a label too.
job: idrac
runs: bmc
port: 9348
fixed: true
prefix: idrac_
needs: node.bmc_reachable
families:
  - each: node
    metrics:
      idrac_system_power_on: {shows: powered}
      idrac_exporter_scrape_errors_total: 0
      idrac_sensors_temperature:
        {labels: {id: "0", name: Inlet Temp, units: celsius}, shows: inlet_temperature, whole: true}
      idrac_system_health:
        - {labels: {status: OK}, while: not hardware_failed}
        - {labels: {status: Critical}, base: 2, while: hardware_failed}
  - each: fan
    labels: {id: "{id}", name: "{name}"}
    metrics:
      idrac_sensors_fan_speed: {labels: {units: rpm}, shows: speed, whole: true, while: speed >= 0}
      idrac_sensors_fan_health:
        - {labels: {status: OK}, while: failed == 0}
        - {labels: {status: Critical}, base: 2, while: failed != 0}
  - each: psu
    labels: {id: "{index}"}
    metrics:
      idrac_power_supply_input_watts: {shows: power, whole: true}
      idrac_power_supply_health:
        - {labels: {status: OK}, while: not failed}
        - {labels: {status: Critical}, base: 2, while: failed}
