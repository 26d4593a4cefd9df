"""The dashboard: pages that are rendered here, and forms that post back."""
