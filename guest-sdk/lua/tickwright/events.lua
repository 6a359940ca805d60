-- Events in and out, hooks, timers and removals.

local check = require("tickwright.check")
local native = require("tickwright.native")
local types = require("tickwright.types")
local use = require("tickwright.use")
local views = require("tickwright.views")

---A list of this run's events, oldest first. With a query, they all come with the first batch.
---@class tw.Events<T>: { [integer]: T }
---@field of_run fun(self: tw.Events<T>): T[] The same events, in every batch of the run.
---@field dropped fun(self: tw.Events<T>): integer How many this system lost just before these, to a full queue.

---A list of events on their way to their consumers, oldest first. Change them in place.
---@class tw.Hook<T>: { [integer]: T }
---@field cancel fun(self: tw.Hook<T>, event: T) Keeps one of these from later hooks and from its consumers.

---@class tw.Removal<T>
---@field entity tw.Entity
---@field despawned boolean Whether the entity went with its component.
---@field value T The last that it had.

---A list of the entities that have lost a component, oldest first.
---@class tw.Removals<T>: { [integer]: tw.Removal<T> }
---@field dropped fun(self: tw.Removals<T>): integer How many this system lost just before these, to a full queue.

---Later systems get the events in this tick, and earlier ones in the next.
---@class tw.Emitter<T>
---@field package port userdata
local Emitter = {}
Emitter.__index = Emitter

---@param event? T|table
function Emitter:emit(event)
  native.emit(self.port, event)
end

---@param events (T|table)[]
function Emitter:emit_many(events)
  for _, event in ipairs(check.list("the events", events)) do
    native.emit(self.port, event)
  end
end

---A timer outlasts reloads and restarts.
---@class tw.Timers<T>
---@field package port userdata
local Timers = {}
Timers.__index = Timers

---Sends the event after this much simulated time, and at the soonest in the next tick. Gives the timer's id.
---@param seconds number
---@param event? T|table
---@return tw.Entity
function Timers:start(seconds, event)
  return native.start_timer(self.port, check.number("the seconds", seconds), event)
end

---Stops a timer at the end of the tick. It does nothing if the timer has fired.
---@param timer tw.Entity
function Timers:cancel(timer)
  native.cancel_timer(self.port, timer)
end

---@param taker string
---@param options any
---@return integer
local function limit_of(taker, options)
  local limit = check.options(taker, options, { limit = 1 }).limit
  return limit == nil and 0 or check.whole("`limit` of " .. taker, limit, 1)
end

---@param declare function
---@param view tw.View<any>
---@param limit? integer
---@return fun(system: integer)
local function declarer(declare, view, limit)
  return function(system)
    declare(system, views.declare(view), limit)
  end
end

local events = {}

---Gives the system a `tw.Events`. A run takes at most `limit`, or else `events.per_run`, and the rest wait.
---@param event tw.View<any>
---@param options? { limit: integer }
---@return tw.Use
function events.consumes(event, options)
  views.check("tw.consumes()", event, "event")
  local function bind(port)
    local methods, of_run = {}, nil
    function methods.of_run()
      of_run = of_run or native.decode_rows(event.layout, native.host_peek(port))
      return of_run
    end
    function methods.dropped()
      return native.host_dropped(port)
    end
    local class = { __index = methods }
    return function()
      of_run = nil
      return setmetatable(native.decode_rows(event.layout, native.host_take(port)), class)
    end
  end
  return { ports = 1, declare = declarer(native.host_consumes, event, limit_of("tw.consumes()", options)), bind = bind }
end

---Gives the system a `tw.Hook`. The event's definer must allow it, with the option `hooks`.
---@param event tw.View<any>
---@return tw.Use
function events.hooks(event)
  views.check("tw.hooks()", event, "event")
  local function bind(port)
    -- The system gets a list of its own, so that it may sort it.
    local rows, given, places, cancelled
    local methods = {}
    function methods.cancel(first, second)
      cancelled[places[second or first] or check.raise("cancel() takes one of the hook's own events")] = "\1"
    end
    local class = { __index = methods }
    return function()
      given = {}
      rows, places, cancelled = native.decode_rows(event.layout, native.host_take(port)), {}, {}
      for place, row in ipairs(rows) do
        given[place], places[row], cancelled[place] = row, place, "\0"
      end
      return setmetatable(given, class)
    end, function(is_run)
      for place = 1, math.max(#rows, #given) do
        if not places[given[place]] or #given ~= #rows then
          check.raise("a hook cannot add, replace or remove events; change their fields, or cancel() them")
        end
      end
      if is_run and #rows > 0 then
        native.host_revise(port, native.encode_rows(event.layout, rows, #rows), table.concat(cancelled))
      end
    end
  end
  return { ports = 1, declare = declarer(native.host_hooks, event), bind = bind }
end

---Gives the system a `tw.Removals`. `limit` is as for `tw.consumes`.
---@param component tw.View<any>
---@param options? { limit: integer }
---@return tw.Use
function events.removals(component, options)
  views.check("tw.removals()", component, "component")
  local function bind(port)
    local methods = {}
    function methods.dropped()
      return native.host_dropped(port)
    end
    local class = { __index = methods }
    return function()
      local id_bytes, row_bytes, despawned = native.host_take_removed(port)
      local ids, removals = types.decode_ids(id_bytes), {}
      for place, row in ipairs(native.decode_rows(component.layout, row_bytes, #ids)) do
        removals[place] = { entity = ids[place], despawned = despawned:byte(place) == 1, value = row }
      end
      return setmetatable(removals, class)
    end
  end
  local limit = limit_of("tw.removals()", options)
  return { ports = 1, declare = declarer(native.host_removed, component, limit), bind = bind }
end

---Gives the system a `tw.Emitter`.
---@param event tw.View<any>
---@return tw.Use
function events.emits(event)
  views.check("tw.emits()", event, "event")
  return use.of_handle(declarer(native.host_emits, event), Emitter, function(number)
    local port = native.new_port(number, false, event.layout)
    return { port = port, view = event }, function()
      native.close_emitter(port)
    end
  end)
end

---Gives the system a `tw.Timers`, to send events later.
---@param event tw.View<any>
---@return tw.Use
function events.timers(event)
  views.check("tw.timers()", event, "event")
  return use.of_handle(declarer(native.host_timers, event), Timers, function(port)
    return { port = native.new_port(port, false, event.layout), view = event }
  end)
end

return events
