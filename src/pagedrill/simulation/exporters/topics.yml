# Could a metric that is not simulated show this fault? It could if its name holds all the `words` of one entry.
# Each is a regular expression that must match at the start of a word, in lower case with spaces between the words.
topics:
  - faults: [gpu_xid, gpu_lost, gpu_ecc, gpu_row_remap, gpu_thermal, gpu_power_brake, nvlink_errors, pcie_replay]
    words: [&gpu 'gpu(?!s? (node|host|server|cluster))|dcgm|nvidia|nvml|nvsm', '(?<!fabric )health|unhealthy|diag']
  - {faults: [gpu_xid, app_xid, gpu_lost, gpu_ecc, gpu_row_remap], words: [xid]}
  - faults: [gpu_xid, gpu_lost, gpu_ecc, gpu_row_remap]
    words: [*gpu, '(recovery|reset) (action|required)|gpus? (error|fault|fail)']
  - faults: [gpu_lost]
    words: [*gpu, 'lost|missing|fallen|off (the )?bus|(dev|devices?|gpus?) (count|quantity|total|up)|num |(un)?bind']
  - {faults: [gpu_ecc], words: [*gpu, 'dbe|double bit|unc|ecc (?!sbe|inforom|current|pending|mode)|remap|retired']}
  - {faults: [gpu_row_remap], words: ['(row )?remap']}
  - {faults: [gpu_thermal, transient_spike, rack_cooling], words: [*gpu, 'temp|therm|heat|overheat|hot']}
  - faults: [gpu_thermal, gpu_power_brake]
    words: [*gpu, 'throttl|slowdown(?! temp)|clocks? events?(?! reason (sync|sw power))|(app|base) clocks? violation']
  - {faults: [gpu_power_brake], words: [brake]}
  - {faults: [gpu_power_brake, gpu_straggler], words: [*gpu, '(sm|graphics) (clock|freq)|clocks current|power (draw|usage)']}
  - {faults: [gpu_straggler], words: ['straggl|step (time|duration)|(gpu|rank) slow|slow (gpu|rank)|prof (sm|pipe|fp\d+)']}
  - {faults: [nvlink_errors], words: ['nvlink|nvswitch', 'err|crc|replay|recover|ber\b|fec|health']}
  - {faults: [pcie_replay], words: ['pci', 'replay|err|aer|width|bandwidth|degrad']}

  - faults: [node_power_loss, rack_dark, planned_maintenance]
    words: ['ping\b|icmp|power(ed)? off']
  - faults: [node_power_loss, rack_dark, planned_maintenance, node_not_ready, queue_from_down_node]
    words: ['(nodes?|hosts?|machine) (state |is )?(down|unreach|not ?ready|no ?resp|not ?resp|unknown|state\b)']
  - {faults: [node_not_ready], words: ['kubelet (down|up\b|health|service)|slurmd\b']}
  - {faults: [fan_failure], words: ['(?<!switch )(?<!supply )(?<!dev )fans?\b']}
  - {faults: [psu_loss], words: ['(?<!switch )(psu|power ?suppl|power redundan)']}
  - faults: [fan_failure, psu_loss, rack_cooling, host_memory_errors]
    words: ['sel events|events log|(system|chassis|hardware|bmc) (health|status)|sensor (state|status|health)']
  - {faults: [rack_cooling], words: ['inlet|ambient|intake|cooling(?! device)|coolant|airflow|thermal zone|throttles']}
  - {faults: [rack_cooling], words: ['bmc|redfish|ipmi|idrac|ilo\b|rack|room|sensor', temp]}
  - {faults: [host_memory_errors], words: ['edac|mce|rasdaemon|dimm|hardware ?corrupted|memory (module )?(health|err|ecc)']}
  - {faults: [clock_drift], words: ['ntp|chrony|timex|ptp|time ?sync|(clock|time) (skew|drift|offset|sync)']}

  - faults: [fabric_ber_ramp]
    words: [&link 'infiniband|ib\b|fabric|ufm|mlx|rdma|roce|hca|port|link|phy|symbol|effective|raw|plr|ethtool',
            &not_nvlink '^(?!.*nvlink)',
            'ber\b|bit err|symbol|fec|crc|integrity|(rcv|receive|effective|raw|physical|phy) (code )?err|retry']
  - faults: [fabric_link_down, fabric_link_flap, fabric_switch_loss]
    words: ['link ?(down|flap|up\b|state|status|error recovery)|(port|phy|physical|logical) (state|status|down|health)',
            *not_nvlink]
  - {faults: [fabric_link_down, fabric_link_flap], words: ['carrier|if ?oper']}
  - {faults: [fabric_switch_loss], words: ['switch (down|up\b|health|status|unreach|uptime)']}
  - {faults: [fabric_link_slow], words: [*link, 'speed|width|rate (bytes|active)|raw rate', *not_nvlink]}
  - {faults: [fabric_link_slow, roce_congestion], words: ['(xmit|transmit) wait|normalized cbw']}
  - {faults: [roce_congestion], words: ['congest|pause|pfc|cnp|ecn']}

  - {faults: [disk_fill], words: ['disk|filesystem|fs\b|mount|scratch', 'full|free|avail|used|usage|space']}
  - {faults: [mount_read_only], words: ['disk|filesystem|fs\b|mount', 'read ?only']}
  - {faults: [mount_hang], words: ['nfs\b|mount', 'hang|hung|stale|timeout|retrans|err|fail|health|time seconds|pending']}
  - {faults: [mount_hang, storage_latency], words: ['pressure io|procs blocked']}
  - {faults: [storage_latency], words: ['disk|nvme|storage', 'latenc|await|slow|io now|(flush|io) (requests )?time']}
  - faults: [lustre_unhealthy]
    words: ['lustre|ost\b', 'health|state|status|recover|evict|err|catastroph|lbug|(read|write) (bytes|samples)']
  - faults: [ceph_degraded]
    words: [ceph, 'health|degraded|undersized|peering|recover|misplaced|osds? (down|up\b|in\b)']

  - {faults: [scheduler_down], words: ['slurmctld|leader election|schedule attempts|(scheduler|slurm) (up\b|down|health)']}
  - {faults: [device_plugin_crash], words: ['device plugin']}
  - faults: [device_plugin_crash, tenant_crashloop]
    words: ['(pods?|jobs?) crash|container status (waiting|ready|running|last terminated reason|terminated reason)']
  - {faults: [tenant_crashloop], words: ['(?<!node )jobs? (status )?failed|queue failed']}
  - {faults: [queue_from_down_node, quota_queue], words: ['slurm|kueue|schedul|runai|volcano', 'pending|unschedulable']}
  - {faults: [queue_from_down_node, planned_maintenance], words: ['drain|cordon']}
  - {faults: [quota_queue], words: ['(resource|cluster|gpu) ?quota']}
  - faults: [endpoint_not_ready]
    words: ['vllm|triton|nv inference|inference|serving|sglang|tgi|llm|model',
            'ready|loaded|health|err|fail|success|sleep|up\b|down|request \w+ \w+ (\w+ )?count']

  # This counts only for the exporter that the fault strikes.
  - {faults: [exporter_frozen, exporter_partial], words: ['scrape|collect|last execution']}
  # Like the power cap, these limits hold back healthy GPUs.
  - {faults: [healthy_baseline], words: [dcgm, 'violation|clock events']}

  - {faults: [model_bad_eval], words: ['evals?\b|evaluation score|accuracy|benchmark|model (score|quality)']}
  - {faults: [model_toxicity], words: ['toxic']}
  - {faults: [model_retrieval_miss], words: ['retrieval|rag\b|recall']}
  - {faults: [model_drift], words: ['(model|input|data|feature|embedding)s? drift|drift score']}
  - {faults: [model_loss_spike], words: ['(train|training|model|val|validation) loss']}
  - {faults: [data_stale], words: ['dataset|data (age|fresh|stale)']}
  - {faults: [product_sli], words: ['product|task success']}
