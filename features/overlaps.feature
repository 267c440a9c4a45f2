Feature: More than one thing at a time
  Inhibition, grouping and joins work with one fault on a tidy cluster, and often not otherwise.

  @gpu_xid @overlap
  Scenario: The same fault strikes a second node
    Given a healthy cluster
    When a GPU reports XID 79
    And 1 minute later, on another node, a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @exporter_killed @overlap
  Scenario: A second exporter dies
    Given a healthy cluster
    When the GPU exporter on a node is killed
    And 6 minutes later, on another node, the GPU exporter on a node is killed
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @node_power_loss @gpu_xid @overlap
  Scenario: A GPU fails while another node is off
    Given a healthy cluster
    When a node loses power
    And 6 minutes later, on another node, a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @gpu_xid @model_bad_eval @overlap
  Scenario: A GPU fails as an evaluation goes bad
    Given a healthy cluster
    When a GPU reports XID 79
    And the customer's own tooling raises a critical alert about a bad evaluation
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @gpu_xid @model_drift @overlap
  Scenario: A GPU fails while a model is drifting
    Given a healthy cluster
    When a model's inputs drift
    And 20 minutes later, a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @gpu_xid @overlap
  Scenario: A GPU fails while another node is cordoned
    Given a healthy cluster
    And another node is cordoned
    When a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @gpu_xid @overlap
  Scenario: A GPU fails while a node is listed twice
    Given a healthy cluster
    And a healthy node is listed twice in the inventory
    When a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @exporter_killed @overlap
  Scenario: An exporter dies while a node is listed twice
    Given a healthy cluster
    And a healthy node is listed twice in the inventory
    When the host exporter on a node is killed
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
