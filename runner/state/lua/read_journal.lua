-- A run's entries from a place on, with its header as it stood at the last of them.
-- (A full server would refuse the same two reads in a MULTI.)
-- request: run, start
-- answer:  header, if Redis has the run; the entries as payloads

local header = redis.call('HGET', key('run', request.run), 'run') or nil
return reply({header = header}, redis.call('LRANGE', key('journal', request.run), request.start, -1))
