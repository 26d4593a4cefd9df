-- Adds to a hash, list or set that is too large to write at once. It expires unless a later script
-- gives it its real name.
-- request:  staging (names it), command
-- payloads: the command's arguments
-- answer:   nothing

allow_writes_when_full()
call_with_payloads(request.command, key('staged', request.staging), 1, #ARGV - 2)
redis.call('EXPIRE', key('staged', request.staging), 120)
return reply({})
