"""What a run expects, what it records and what it concludes."""
