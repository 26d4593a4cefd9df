-- Stores one piece of a large value, which expires unless a field comes to use it.
-- request:  value (its name), piece (its number)
-- payloads: the piece
-- answer:   nothing

allow_writes_when_full()
redis.call('HSET', key('value', request.value), request.piece, payload(1))
redis.call('EXPIRE', key('value', request.value), 120)
return reply({})
