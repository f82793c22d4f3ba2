-- Every change to a store is one run of this script. Any run may be repeated, or arrive late.
--
-- KEYS[1] is the hash: format, layout, window, skew, server and fence, and under each worker's
-- number "MARK FLOOR OWNER", with no owner once released. Times are Unix milliseconds.
-- The reply is a list of strings that starts with a status.
local key = KEYS[1]
local op, layout, window, skew, token = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local mark = tonumber(ARGV[6]) -- to reserve or, on release, to lower to

local function digits(n) return string.format('%.0f', n) end -- tostring keeps only 14

local function decode(record)
  local m, floor, owner = string.match(record, '^(%d+) (%d+) (%w*)$')
  return tonumber(m), tonumber(floor), owner
end

local function save(worker, m, floor, owner)
  redis.call('HSET', key, worker, digits(math.max(m, floor)) .. ' ' .. digits(floor) .. ' ' .. owner)
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A restart changes run_id, and a promotion master_replid. Either may have lost writes.
local server = ''
for _, source in ipairs({{'server', 'run_id'}, {'replication', 'master_replid'}}) do
  local info = redis.pcall('INFO', source[1])
  if type(info) ~= 'string' then return {'info', tostring(info.err)} end
  local id = string.match(info, '\n' .. source[2] .. ':(%x+)')
  if not id then return {'info', 'it shows no ' .. source[2]} end
  server = server .. id
end

local header = redis.call('HMGET', key, 'format', 'layout', 'window', 'skew', 'server', 'fence')
local fence = tonumber(string.match(header[6] or '', '^%d+$'))
if redis.call('EXISTS', key) == 1 then
  for i, field in ipairs({{'format', '1'}, {'layout', layout}, {'window', window}, {'skew', skew}}) do
    if header[i] ~= field[2] then return {'differs', field[1], header[i] or '', field[2]} end
  end
  if not fence then return {'damaged', 'fence'} end
end

-- No mark ever goes beyond now + window + skew. The fence rests on that. And none is granted in the
-- past, or a late claim could hand a worker back to a holder that has not seen the new floor.
local offset = mark - window - now
local limit = offset > 0 and tonumber(skew) or math.min(skew, window)
if op ~= 'release' and math.abs(offset) > limit then return {'skew', digits(offset), digits(limit)} end

if header[5] ~= server then
  if op == 'release' then return {'lost'} end -- it has not checked the server's clock, so it sets no fence
  -- The records, if any, may be stale. The fence replaces them all, and any that were lost.
  fence = math.max(fence or 0, now + window + skew)
  for _, record in ipairs(redis.call('HVALS', key)) do
    fence = math.max(fence, decode(record) or 0)
  end
  redis.call('DEL', key)
  redis.call('HSET', key, 'format', '1', 'layout', layout, 'window', window, 'skew', skew,
    'server', server, 'fence', digits(fence))
end

if op == 'claim' then
  if now <= fence then return {'fenced', digits(fence - now + 1)} end
  local fields, records = redis.call('HGETALL', key), {}
  for i = 1, #fields, 2 do
    records[fields[i]] = fields[i + 1]
    if string.sub(fields[i + 1], -#token) == token then -- a repeat of this claim
      local m, floor = decode(fields[i + 1])
      if m then return {'ok', fields[i], digits(floor), digits(m)} end
    end
  end

  local best, bestFloor, damaged, heldUntil = nil, math.huge, '', nil
  for n = tonumber(ARGV[7]), tonumber(ARGV[8]) do
    local worker = digits(n)
    local m, _, owner = fence, nil, ''
    if records[worker] then m, _, owner = decode(records[worker]) end
    if not m then
      damaged = worker
    elseif owner ~= '' and m >= now then
      heldUntil = math.max(heldUntil or 0, m)
    elseif m < bestFloor then
      best, bestFloor = worker, m
      if m <= math.max(mark - window, fence) then break end -- no other would mean less waiting
    end
  end
  if best then
    save(best, mark, bestFloor, token)
    return {'ok', best, digits(bestFloor), digits(math.max(mark, bestFloor))}
  end
  if heldUntil then return {'full', digits(heldUntil - now + 1), damaged} end
  return {'full', '0', damaged}
end

local worker, confirmed = ARGV[7], tonumber(ARGV[8])
local record = redis.call('HGET', key, worker)
if not record then
  -- Nobody can have taken over from a holder whose mark is still ahead, so it may register again.
  if op == 'release' or confirmed <= now then return {'lost'} end
  save(worker, mark, fence, token)
  return {'ok'}
end
local m, floor, owner = decode(record)
if owner ~= token then return {'lost'} end
if op == 'extend' then
  save(worker, math.max(m, mark), floor, token)
else
  save(worker, math.min(m, mark), floor, '')
end
return {'ok'}
