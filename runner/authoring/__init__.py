"""Checking workflows, and storing, approving and applying their versions and drafts."""
