"""Plan a scenario, record it on a target, and have it judged. Nothing here knows pytest."""
