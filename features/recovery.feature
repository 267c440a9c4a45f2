Feature: Faults that come back
  A desk that was paged once must be paged again.

  @gpu_xid @recovery
  Scenario: An XID repeats while its gauge still shows it
    Given a healthy cluster
    When a GPU reports XID 79
    And the same fault comes back
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @gpu_xid @recovery
  Scenario: An XID returns after DCGM was restarted
    Given a healthy cluster
    When a GPU reports XID 79
    And it is repaired
    And the same fault comes back
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @fabric_switch_loss @recovery
  Scenario: A dead switch is replaced after 45 minutes
    Given a healthy cluster
    When a fabric switch dies
    And it is repaired after 45 minutes
    Then the contracted desk is paged in time
    And a repair resolves the page as the contract requires

  @fabric_link_down @recovery
  Scenario: A link goes down again after its repair
    Given a healthy cluster
    When a fabric link goes down
    And it is repaired
    And the same fault comes back
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
