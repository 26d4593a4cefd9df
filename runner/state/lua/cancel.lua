-- Cancels a run. This fences it, and settle.lua then cancels its todos. The run's clean-ups follow,
-- unless it had not begun or this is its second cancel.
-- request: run, sparesCleanUps (a second cancel is to do nothing)
-- answer:  cancelled (false if it had ended), stopsAll (it stops the clean-ups too)

local run = load_run(request.run)
if not run or has_ended(run) then return reply({cancelled = false}) end

allow_writes_when_full()
mark_changed(run)
if not (request.sparesCleanUps and run.cancel) then begin_cancel(run) end
return reply({cancelled = run.cancel ~= nil, stopsAll = run.cancel and run.cancel.stopsAll})
