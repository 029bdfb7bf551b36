-- The five workloads in Lua, with ordinary tables: `luajit twins.lua NAME`.
-- Sizes come in and answers go out as for the twins in C (see twin.h).

local function parameter(name) return tonumber((assert(os.getenv(name), name))) end
local function answer(name, value) print(string.format("%s %.17g", name, value)) end

local started
local function start() started = os.clock() end
local function stop() answer("elapsed_ns", (os.clock() - started) * 1e9) end

local twins = {}

function twins.roots()
  local n = parameter("n")
  start()
  local total, steps = 0, 0
  for i = 1, n do
    local r = i
    for _ = 1, 64 do
      local better = (r + i / r) / 2
      if better >= r then break end
      r = better
      steps = steps + 1
    end
    total = total + r
  end
  stop()
  answer("total", total)
  answer("steps", steps)
end

function twins.knapsack()
  local items, capacity = parameter("items"), parameter("capacity")
  start()
  local best, x = {}, 1
  for c = 0, capacity do best[c] = 0 end
  for _ = 1, items do
    x = x * 48271 % 2147483647
    local weight = x % 1000 + 1
    x = x * 48271 % 2147483647
    local worth = x % 1000
    for c = capacity, weight, -1 do
      local taken = best[c - weight] + worth
      if taken > best[c] then best[c] = taken end
    end
  end
  stop()
  answer("best", best[capacity])
end

function twins.matmul()
  local n = parameter("n")
  start()
  local a, b, c, x = {}, {}, {}, 1
  for at = 0, n * n - 1 do
    x = x * 48271 % 2147483647
    a[at] = x % 100
    x = x * 48271 % 2147483647
    b[at] = x % 100
  end
  for i = 0, n - 1 do
    for j = 0, n - 1 do
      local dot = 0
      for k = 0, n - 1 do dot = dot + a[i * n + k] * b[k * n + j] end
      c[i * n + j] = dot
    end
  end
  local total = 0
  for at = 0, n * n - 1 do total = total + c[at] end
  stop()
  answer("total", total)
  answer("last", c[n * n - 1])
end

function twins.join()
  local customers, orders = parameter("customers"), parameter("orders")
  start()
  local ids, region_of, sales, x = {}, {}, {}, 1
  for region = 0, 15 do sales[region] = 0 end
  for i = 0, customers - 1 do
    x = x * 48271 % 2147483647
    ids[i] = x
    region_of[x] = i % 16
  end
  for _ = 1, orders do
    x = x * 48271 % 2147483647
    local region = region_of[ids[x % customers]]
    sales[region] = sales[region] + x % 1000
  end
  local top, total = 0, 0
  for region = 0, 15 do
    top = math.max(top, sales[region])
    total = total + sales[region]
  end
  stop()
  answer("top", top)
  answer("total", total)
end

function twins.bfs()
  local nodes, edges = parameter("nodes"), parameter("edges")
  local keys, x = {}, 1
  for i = 1, edges do
    x = x * 48271 % 2147483647
    local from = x % nodes
    x = x * 48271 % 2147483647
    keys[i] = from * 1048576 + x % nodes
  end
  table.sort(keys)
  local offset, target, i = {}, {}, 1
  for node = 0, nodes do
    offset[node] = #target + 1
    while i <= edges and keys[i] < (node + 1) * 1048576 do
      if keys[i] ~= keys[i - 1] then target[#target + 1] = keys[i] % 1048576 end
      i = i + 1
    end
  end
  start()
  local depth, queue, reached, head = { [0] = 0 }, { 0 }, 1, 1
  while head <= reached do
    local node = queue[head]
    head = head + 1
    for at = offset[node], offset[node + 1] - 1 do
      local to = target[at]
      if not depth[to] then
        depth[to] = depth[node] + 1
        reached = reached + 1
        queue[reached] = to
      end
    end
  end
  local depths = 0
  for _, d in pairs(depth) do depths = depths + d end
  stop()
  answer("reached", reached)
  answer("depths", depths)
end

assert(twins[arg[1]], "name a workload")()
