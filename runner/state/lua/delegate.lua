-- Starts a child run of the same version for one call of an agent step, or says how it has ended.
-- request:  run, step, attempt, token, call (names it), child (an id, if it is new), most
-- payloads: the child's input
-- answer:   status (running, an ending, too_many or rejected), reason, error; its output as payload

local run, todo = current_attempt()
if not run then return reply({status = 'rejected'}) end
local hash, field = key('run', run.id), 'child:' .. request.call
local id = redis.call('HGET', hash, field)

if not id then
  if #live_children(run, request.step) >= request.most then return reply({status = 'too_many'}) end
  id, run.children = request.child, run.children or {}
  table.insert(run.children, id)
  redis.call('HSET', hash, field, id)
  use_plan(run.plan, 1)
  local child = {
    id = id, workflow = run.workflow, version = run.version, plan = run.plan,
    parent = run.id, parentStep = request.step,
  }
  create_run(child, load_outline(run.plan), payload(1))
  save_run(run)
end

local child = load_run(id)
if child and has_ended(child) then -- It may have ended while this run was not live.
  copy_delegate_result(run, todo, child)
  save_run(run)
end
local outcome = read_json(hash, 'outcome:' .. id) or {status = child and 'running' or 'cancelled'}
return reply(outcome, {redis.call('HGET', hash, 'answer:' .. id) or 'null'})
