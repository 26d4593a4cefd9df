-- Reads a run's journal from an index on, together with its header. It is a script because a server
-- that is out of memory refuses these reads in a MULTI.
-- request: run, start
-- answer:  header, if Redis has the run; the entries as payloads

local header = redis.call('HGET', run_key('run', request.run), 'run') or nil
return reply({header = header}, redis.call('LRANGE', run_key('journal', request.run), request.start, -1))
