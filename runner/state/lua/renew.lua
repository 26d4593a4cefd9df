-- Renews one lease, unless its step has been cancelled or rescued.
-- request: token, lease
-- answer:  renewed

return reply({renewed = renew(request.token) and not has_awaited_call(request.token)})
