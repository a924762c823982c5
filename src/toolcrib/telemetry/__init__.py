"""What is recorded about a call, and what is hidden before it leaves."""
