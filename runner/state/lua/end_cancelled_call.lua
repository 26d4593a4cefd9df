-- Records that an attempt which lost its step has ended with no result. A clean-up may be waiting
-- for that; see shared/cancelled_calls.lua.
-- request: token
-- answer:  nothing

allow_writes_when_full()
if awaited_attempt(request.token) then end_awaited_call(request.token) end
return reply({})
