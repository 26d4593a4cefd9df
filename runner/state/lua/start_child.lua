-- Creates a child run for a step, or for one call of its agent, unless it has one.
-- request:  run, step, attempt, token, writes, child (an id for it); for a call, call (names it) and
--           most (that may be live); header (what it does not share with its parent), hasUndos
-- payloads: its input, then the last success if its plan reads that
-- answer:   result: started, no_plan, too_many or rejected; child

local run, todo = current_attempt()
if not run then return reply({result = 'rejected'}) end
local id = request.call and get_field(run, 'child:' .. request.call) or not request.call and todo.child
if id then return reply({result = 'started', child = id}) end
if request.call and #live_children(todo) >= request.most then return reply({result = 'too_many'}) end
local plan = request.plan or run.plan
local outline = load_outline(plan)
if not outline then return reply({result = 'no_plan'}) end

allow_writes_when_full()
local child = {
  id = request.child, workflow = run.workflow, version = run.version, plan = plan,
  parent = run.id, parentStep = request.step, call = request.call, depth = (run.depth or 0) + 1,
  pins = run.pins, tryOut = run.tryOut, priority = run.priority, hops = run.hops,
  awaited = precedes_clean_up(run, load_node(run, request.step)) or nil,
}
for field, value in pairs(request.header) do child[field] = value end
if not load_run(child.id) then -- After a restore, the child may be further on than its parent.
  use_plan(plan, 1)
  create_run(child, outline, payload(1), payload(2))
end
if request.call then
  put_field(run, 'child:' .. request.call, child.id)
  todo.children = todo.children or {}
  table.insert(todo.children, child.id)
else
  todo.child = child.id
  if request.hasUndos then note_effect(run, request.step, todo) end
end
store_todo(run, request.step, todo)
return reply({result = 'started', child = child.id})
