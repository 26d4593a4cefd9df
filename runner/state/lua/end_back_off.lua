-- Makes the next attempt of a step, an item or an undo due now.
-- request: run, step
-- answer:  ended (false if it was in no back-off)

local run = load_run(request.run)
if not run or is_fenced(run, request.step) then return reply({ended = false}) end
local node, todo = load_node(run, request.step), load_todo(run, request.step)
if not (todo.status == 'failed' and waits_for(todo, 'time')) then return reply({ended = false}) end

todo.wait.due = math.min(todo.wait.due, now)
store_todo(run, node.id, todo)
run.active = run.active - dequeue(run, node)
make_ready(run, node, todo.wait.due)
return reply({ended = true})
