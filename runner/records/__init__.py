"""What is stored in SQL: versions, archived runs, schedules, notices and modes."""
