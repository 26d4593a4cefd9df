-- Records that an attempt which lost its step has ended with no result. A clean-up may be waiting
-- for that; see shared/cancelled_calls.lua.
-- request: token, harmless (it never began its call)
-- answer:  nothing

allow_writes_when_full()
local reference = claimed_by(request.token)
local run, todo, attempt = awaited_attempt(request.token)
if run then
  attempt.harmless = request.harmless
  store_todo(run, select(2, split_reference(reference)), todo)
  end_awaited_call(request.token)
end
return reply({})
