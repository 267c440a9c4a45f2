# kube-state-metrics: nodes, the tenant's pods, the device plugin's pods and one serving pod.
job: kube-state-metrics
runs: cluster
host: kube-state-metrics
port: 8080
prefix: kube_
honor_labels: true
families:
  - each: node
    labels: {node: "{node}"}
    metrics:
      kube_node_info:
        - {base: 1, labels: {internal_ip: "{ip}", kubelet_version: v1.31.4}}
        - {base: 1, labels: {internal_ip: "{ip}", kubelet_version: v1.31.3}, while: listed_twice}
      kube_node_spec_unschedulable: {shows: cordoned}
      kube_node_status_condition:
        - {labels: {condition: Ready, status: "true"}, shows: ready}
        - {labels: {condition: Ready, status: "false"}}
        - {labels: {condition: Ready, status: unknown}, shows: not ready}
        - {labels: {condition: DiskPressure, status: "true"}}
        - {labels: {condition: MemoryPressure, status: "true"}}
      kube_node_spec_taint:
        - {base: 1, labels: {key: node.kubernetes.io/unreachable, effect: NoSchedule}, while: not ready}
        - {base: 1, labels: {key: node.kubernetes.io/unschedulable, effect: NoSchedule}, while: cordoned}
      # An unhealthy GPU lowers what is allocatable, and not the capacity.
      kube_node_status_capacity: {labels: &gpus {resource: nvidia_com_gpu, unit: integer}, shows: gpu.offered >= 0}
      kube_node_status_allocatable: {labels: *gpus, shows: gpu.offered == 1}

  - each: node
    labels: {namespace: "{owner}", pod: "{pod}", uid: "7c1e{suffix}"}
    while: scheduling != 0
    metrics:
      kube_pod_info:
        {base: 1, labels: {node: "{node}", host_ip: "{ip}", created_by_kind: Job, created_by_name: "{job}"}}
      kube_pod_owner: {base: 1, labels: {owner_kind: Job, owner_name: "{job}", owner_is_controller: "true"}}
      # A pod on a lost node stays Running, and stops being ready. Kubernetes never sets the phase Unknown.
      kube_pod_status_phase:
        - {labels: {phase: Running}, base: 1}
        - {labels: {phase: Unknown}}
        - {labels: {phase: Pending}}
        - {labels: {phase: Failed}}
      kube_pod_status_ready:
        - {labels: {condition: "true"}, shows: ready, plus: not job.crashing, steps: {2: 1}}
        - {labels: {condition: "false"}, shows: not ready, plus: job.crashing, steps: {1: 1}}
      kube_pod_container_resource_requests:
        {labels: {container: trainer, node: "{node}", resource: nvidia_com_gpu, unit: integer}, shows: gpu.offered >= 0}
      kube_pod_container_status_restarts_total:
        {labels: {container: trainer}, counts: job.crashing, scale: 0.008, whole: true}
      kube_pod_container_status_waiting_reason:
        {base: 1, labels: {container: trainer, reason: CrashLoopBackOff}, while: job.crashing}

  - each: node
    labels: {namespace: gpu-operator, pod: "nvidia-device-plugin-daemonset-{suffix}", uid: "d9a4{suffix}"}
    metrics:
      kube_pod_info:
        base: 1
        labels:
          {node: "{node}", host_ip: "{ip}", created_by_kind: DaemonSet, created_by_name: nvidia-device-plugin-daemonset}
      kube_pod_owner:
        base: 1
        labels: {owner_kind: DaemonSet, owner_name: nvidia-device-plugin-daemonset, owner_is_controller: "true"}
      kube_pod_status_phase: {base: 1, labels: {phase: Running}}
      kube_pod_status_ready:
        - {labels: {condition: "true"}, shows: ready, plus: not plugin_crashing, steps: {2: 1}}
        - {labels: {condition: "false"}, shows: not ready, plus: plugin_crashing, steps: {1: 1}}
      kube_pod_container_status_restarts_total:
        {labels: {container: nvidia-device-plugin}, counts: plugin_crashing, scale: 0.008, whole: true}
      kube_pod_container_status_waiting_reason:
        {base: 1, labels: {container: nvidia-device-plugin, reason: CrashLoopBackOff}, while: plugin_crashing}
  - each: scheduler
    labels: {namespace: gpu-operator, daemonset: nvidia-device-plugin-daemonset}
    metrics:
      kube_daemonset_status_desired_number_scheduled: &every_node {shows: node.ready >= 0}
      kube_daemonset_status_current_number_scheduled: *every_node
      kube_daemonset_status_updated_number_scheduled: *every_node
      kube_daemonset_status_number_misscheduled: 0
      kube_daemonset_status_number_ready: &working {shows: not node.plugin_crashing}
      kube_daemonset_status_number_available: *working
      kube_daemonset_status_number_unavailable: {shows: node.plugin_crashing == 1}

  - each: endpoint
    labels: {namespace: serving, pod: "{name}-0", uid: 5e2b7f301}
    metrics:
      kube_pod_owner: {base: 1, labels: {owner_kind: StatefulSet, owner_name: "{name}", owner_is_controller: "true"}}
      kube_pod_status_phase: {base: 1, labels: {phase: Running}}
      kube_pod_status_ready:
        - {labels: {condition: "true"}, shows: loaded}
        - {labels: {condition: "false"}, shows: not loaded}

  # One pod stands for all that wait. A quota refuses a pod before it exists, so those do not show here.
  - each: scheduler
    labels: {namespace: research, pod: finetune-worker-0, uid: 31f0c8d77}
    while: [pending > 10, quota_used < 1]
    metrics:
      kube_pod_status_phase: {base: 1, labels: {phase: Pending}}
      kube_pod_status_unschedulable: 1
      kube_pod_owner: {base: 1, labels: {owner_kind: Job, owner_name: finetune, owner_is_controller: "true"}}
  - each: scheduler
    labels: {namespace: research, resourcequota: gpus, resource: requests.nvidia.com/gpu}
    metrics:
      kube_resourcequota:
        - {labels: {type: hard}, base: 80}
        - {labels: {type: used}, shows: quota_used, scale: 80, whole: true}
