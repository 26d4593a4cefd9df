-- Ends the wait whose timeout passed longest ago, or the delay of a run whose start has come.
-- request: nothing
-- answer:  expired (false if none is overdue)

local reference = redis.call('ZRANGEBYSCORE', key('expiries'), '-inf', now, 'LIMIT', 0, 1)[1]
if not reference then return reply({expired = false}) end

redis.call('ZREM', key('expiries'), reference)
local id, step = split_reference(reference)
local run = load_run(id)
if run and step == DELAYED then
  if run.hold == 'start' then pass_hold(run) end
elseif run and not is_fenced(run, step) then
  expire(run, load_node(run, step), load_todo(run, step))
  end_run_if_idle(run)
end
return reply({expired = true})
