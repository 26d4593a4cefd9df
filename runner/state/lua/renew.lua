-- Renews one lease, unless its step has been cancelled or rescued.
-- request: token, lease
-- answer:  renewed

allow_writes_when_full()
return reply({renewed = #renew({request.token}) == 0 and not has_awaited_call(request.token)})
