-- Stores the lines and the progress of an attempt that is under way, and tells the run's followers.
-- request:  run, step, attempt, token, log (see shared/logs.lua)
-- payloads: the event for the followers, then the batches of lines
-- answer:   accepted

local run, todo, attempt = current_attempt()
if not run then run, todo, attempt = awaited_attempt(request.token) end
if not run then return reply({accepted = false}) end

store_log(run, attempt, request.log, 2)
store_todo(run, request.step, todo)
local followed = run.place and run.place.run or run.id
local place = redis.call('LLEN', run_key('journal', followed))
redis.call('PUBLISH', key('live', followed), place .. ' ' .. now .. ' ' .. payload(1))
return reply({accepted = true})
