"""Two-stage models: a trusted module that feeds a doubtful one."""
