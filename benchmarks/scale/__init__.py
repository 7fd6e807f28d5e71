"""Times everything that users call, on a small company and on a large one."""
