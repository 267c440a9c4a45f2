Feature: Change windows
  Only what the contract names may be muted, and only while the window is open.
  Every other scenario is also run at each hour at which the routing or a rule can behave differently.

  @gpu_xid @change_window
  Scenario: A GPU fails during the change window
    Given a healthy cluster
    And the contracted change window is open
    When a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @node_not_ready @change_window
  Scenario: A node is not ready during the change window
    Given a healthy cluster
    And the contracted change window is open
    When a node stops reporting to the scheduler
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged

  @node_not_ready @change_window
  Scenario: A node is not ready just after the change window
    Given a healthy cluster
    And the contracted change window has just closed
    When a node stops reporting to the scheduler
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
