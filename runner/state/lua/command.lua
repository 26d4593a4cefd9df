-- Runs one command as scripts are run: only on a Redis that is checked, and even on one that is full.
-- request:  nothing
-- payloads: the command
-- answer:   nothing

allow_writes_when_full()
redis.call(unpack(ARGV, 3))
return reply({})
