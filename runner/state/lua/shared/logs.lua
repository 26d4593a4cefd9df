-- The log of a run: the latest lines of its tools, with those of the items of its blocks.
--
-- It is a ring of chunks, the fields `log:<n % LOG_CHUNKS>`, and the field `log` says which are in
-- use. A chunk has rows of one attempt: `<number of its last line> <time> <JSON>`. An attempt that
-- has had its share of chunks uses its oldest again, so that it does not push out the others' lines.
-- run_log.py reads them.

local LOG_CHUNKS, LOG_BYTES, CHUNK_BYTES, CHUNKS_OF_ATTEMPT = 2000, 2097152, 16384, 16

local function load_log(run)
  local text = get_field(run, 'log')
  return text and cjson.decode(text) or {lines = 0, first = 0, next = 0, bytes = 0, reported = 0}
end

local function chunk_field(number)
  return 'log:' .. number % LOG_CHUNKS
end

local function drop_oldest_chunk(run, log)
  local field = chunk_field(log.first)
  log.first, log.bytes = log.first + 1, log.bytes - #(get_field(run, field) or '')
  put_field(run, field, nil)
end

-- `chunks` are the numbers of those that the attempt has written to, oldest first.
local function add_log_row(run, log, chunks, row)
  while chunks[1] and not (log.first <= chunks[1] and chunks[1] < log.next) do table.remove(chunks, 1) end
  local text = chunks[1] and get_field(run, chunk_field(chunks[#chunks])) or ''
  if not chunks[1] or #text + #row > CHUNK_BYTES then
    if #chunks >= CHUNKS_OF_ATTEMPT then
      table.insert(chunks, table.remove(chunks, 1))
      log.bytes = log.bytes - #(get_field(run, chunk_field(chunks[#chunks])) or '')
    else
      if log.next - log.first >= LOG_CHUNKS then drop_oldest_chunk(run, log) end
      table.insert(chunks, log.next)
      log.next = log.next + 1
    end
    text = ''
  end
  put_field(run, chunk_field(chunks[#chunks]), text .. row)
  log.bytes = log.bytes + #row
  -- Some at a time, since one large row can take the place of a thousand small ones.
  for _ = 1, 200 do
    if log.bytes <= LOG_BYTES then break end
    drop_oldest_chunk(run, log)
  end
end

-- Stores what `sent` describes, except for the batches that an earlier call has stored. Their
-- JSON is in the payloads from `first_payload` on. The caller stores the todo.
-- sent: progress; batches (for each, how many lines the attempt had logged by its end)
local function store_log(run, attempt, sent, first_payload)
  attempt.progress = sent.progress or attempt.progress
  local owner = owner_of(run)
  if not owner or has_ended(owner) or #sent.batches == 0 then return end
  local log, own = load_log(owner), attempt.log or {lines = 0, chunks = {}}
  for position, lines in ipairs(sent.batches) do
    if lines > own.lines then
      log.lines, own.lines, attempt.log = log.lines + lines - own.lines, lines, own
      add_log_row(owner, log, own.chunks, log.lines .. ' ' .. now .. ' ' .. payload(first_payload + position - 1) .. '\n')
    end
  end
  put_field(owner, 'log', cjson.encode(log))
end

-- Whether an attempt's report may have its own copy of its last lines, which the ring never drops.
-- Failures may go on once the successes have used up their part.
local function take_room_for_report(run, bytes, is_failure)
  local owner = owner_of(run)
  if not owner or has_ended(owner) then return false end
  local log = load_log(owner)
  if log.reported + bytes > (is_failure and LOG_BYTES or LOG_BYTES / 2) then return false end
  log.reported = log.reported + bytes
  put_field(owner, 'log', cjson.encode(log))
  return true
end
