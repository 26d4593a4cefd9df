-- Gives a permit back, once its call has really ended.
-- request: permit, limits

go_on_when_full()
release_permit(request.permit)
return reply({released = true})
