-- Ends a batch of the waits whose timeouts have passed, and of the delays of runs that are due.
-- request: nothing
-- answer:  more (there was no room for all)

while take_room(2) do
  local reference = redis.call('ZRANGEBYSCORE', key('expiries'), '-inf', now, 'LIMIT', 0, 1)[1]
  if not reference then return reply({more = false}) end

  redis.call('ZREM', key('expiries'), reference)
  local id, step = split_reference(reference)
  local run = load_run(id)
  if run and step == DELAYED then
    if run.hold == 'start' then pass_hold(run) end
  elseif run and not is_fenced(run, step) then
    expire(run, load_node(run, step), load_todo(run, step))
    end_run_if_idle(run)
  end
end
return reply({more = true})
