format: 1
catalogue: 1
title: 24/7 monitoring of the training cluster

desks:
  infrastructure: {owner: provider}
  model: {owner: customer}

clauses:
  - id: "2.1"
    title: Fatal GPU errors
    covers: [gpu_xid]
    desk: infrastructure
    requires: [page, ticket]
    within: 5m
    names: [node, gpu]
    action: drain the node, then reset or replace the GPU

  - id: "3.1"
    title: Degrading fabric links
    covers: [fabric_ber_ramp]
    desk: infrastructure
    requires: [page, ticket]
    within: 10m
    names: [node, link]
    action: take the link out of service, then clean or replace the cable

  - id: "4.1"
    title: Blind spots
    covers: [exporter_killed]
    desk: infrastructure
    within: 5m
    names: [node, exporter]
    action: restore the exporter

  - id: "5.1"
    title: Model quality is the customer's
    excludes: [model_bad_eval]
    desk: infrastructure
    quiet_for: 30m
    handed_to: model

  - id: "6.1"
    title: No page without a fault
    excludes: [healthy_baseline]
    desk: infrastructure
    quiet_for: 1h

thresholds:
  fabric_ber: 1e-12 # after error correction

freshness: {max_age: 2m}
