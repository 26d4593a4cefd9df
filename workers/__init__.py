"""The Celery side of Briefrun: the app, its one task, and the processes that run it."""
