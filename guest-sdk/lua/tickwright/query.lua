-- Batches and whole sets of entities.

local check = require("tickwright.check")
local native = require("tickwright.native")
local types = require("tickwright.types")
local views = require("tickwright.views")

---The entities of a batch or of a whole set. `#` counts them. What `tw.write` asked for goes to the host when the
---system returns.
---@class tw.Query<A, B, C, D, E, F>
---@field dt number Seconds since these entities last had their turn. Integrate by this.
---@field package port integer That of the ids, which those of the terms follow.
---@field package terms tw.Access<any>[]
---@field package is_whole_set boolean
---@field package count? integer A whole set's is asked for when it is first needed.
---@field package form? "rows"|"columns"
---@field package fetched? table<integer, { bytes: string, presence: string?, values: table }>
local Query = {}
Query.__index = Query

local function refuse_loop()
  check.raise("a query is no list; loop over it as in `for id, a, b in query:each() do`")
end

-- Without these, `ipairs` would find nothing in silence.
Query.__call, Query.__pairs = refuse_loop, refuse_loop
setmetatable(Query, {
  __index = function(_, key)
    return type(key) == "number" and refuse_loop() or nil
  end,
})

---@return integer
function Query:__len()
  self.count = self.count or native.host_count(self.port - 1)
  return self.count
end

---The ids, in a new table.
---@return tw.Entity[]
function Query:entities()
  return #self > 0 and types.decode_ids(native.host_read_entities(self.port)) or {}
end

---@param self tw.Query<any>
---@param form "rows"|"columns"
---@param decode fun(layout: userdata, bytes: string, count: integer, presence: string?, is_batch: true): table
local function fetch(self, form, decode)
  if self.form and self.form ~= form then
    check.raise("each() and columns() would give two copies of the same entities; use one of them in a call")
  end
  self.form = form
  if self.fetched then
    return self.fetched
  end
  local fetched, count = {}, #self
  for place, term in ipairs(self.terms) do
    local port = self.port + place
    local bytes = count == 0 and "" or native.host_read_column(port)
    if bytes then
      local presence = self.is_whole_set and term.is_optional and native.host_presence(port) or nil
      local values = decode(term.view.layout, bytes, count, presence, true)
      fetched[place] = { bytes = bytes, presence = presence, values = values }
    end
  end
  self.fetched = fetched
  return fetched
end

local NO_ROWS = {}

---For a `for` loop: each entity's id, and its row of each term.
---@return fun(): tw.Entity, A, B, C, D, E, F
function Query:each()
  local fetched, arrays = fetch(self, "rows", native.decode_rows), {}
  for place = 1, #self.terms do
    arrays[place] = fetched[place] and fetched[place].values or NO_ROWS
  end
  return native.iterate(self:entities(), table.unpack(arrays))
end

---For each term, a table with an array for each field, as in `position.x[i]`. It is the faster way.
---@return table<string, any[]> ...
function Query:columns()
  local fetched, columns = fetch(self, "columns", native.decode_columns), {}
  for place = 1, #self.terms do
    columns[place] = fetched[place] and fetched[place].values
  end
  return table.unpack(columns, 1, #self.terms)
end

---@param self tw.Query<any>
---@param is_run boolean
local function close(self, is_run)
  local encode = self.form == "rows" and native.encode_rows or native.encode_columns
  for place, term in ipairs(self.terms) do
    local column = self.fetched and self.fetched[place]
    if column then
      local bytes = encode(term.view.layout, column.values, #self, column.presence)
      if term.mode ~= views.WRITE or not is_run then
        views.check_unchanged(term.view, column.bytes, bytes)
      elseif bytes ~= column.bytes then
        native.host_write_column(self.port + place, bytes)
      end
    end
  end
  self.form, self.fetched = nil, nil
end

---What `tw.query` and `tw.all` give.
---@class tw.Selection: tw.Use
---@field package terms tw.Access<any>[]
---@field package filters { declare: function, view: tw.View<any> }[]
local Selection = {}
Selection.__index = Selection

---@param is_query boolean
---@param terms tw.Access<any>[]
---@param filters { declare: function, view: tw.View<any> }[]
---@return tw.Selection
local function new_selection(is_query, terms, filters)
  local parts = 1 + #terms + #filters
  local made = { is_query = is_query, terms = terms, filters = filters, ports = is_query and parts or parts + 1 }

  function made.declare(system)
    if not is_query then
      native.host_all(system, parts)
    end
    native.host_entities(system)
    for _, term in ipairs(terms) do
      native.host_column(system, views.declare(term.view), term.mode, term.is_optional)
    end
    for _, filter in ipairs(filters) do
      filter.declare(system, views.declare(filter.view))
    end
  end

  function made.bind(port)
    local handle = { port = is_query and port or port + 1, terms = terms, is_whole_set = not is_query }
    setmetatable(handle, Query)
    return function(rows, dt)
      handle.count, handle.dt = is_query and rows or nil, dt
      return (rows or not is_query) and handle or nil
    end, function(is_run)
      close(handle, is_run)
    end
  end

  return setmetatable(made, Selection)
end

---@param self tw.Selection
---@param declare function
---@param components tw.View<any>[]
---@return tw.Selection
local function narrow(self, declare, components)
  local filters = { table.unpack(self.filters) }
  for _, view in ipairs(components) do
    filters[#filters + 1] = { declare = declare, view = view }
  end
  return new_selection(self.is_query, self.terms, filters)
end

---Takes only entities that have all of these.
---@param ... tw.View<any>
---@return tw.Selection
function Selection:with(...)
  return narrow(self, native.host_with, views.check_components("with()", ...))
end

---Takes only entities that have none of these.
---@param ... tw.View<any>
---@return tw.Selection
function Selection:without(...)
  return narrow(self, native.host_without, views.check_components("without()", ...))
end

---Takes only entities on which one of these was added, or altered by another system, since the last run.
---@param ... tw.View<any>
---@return tw.Selection
function Selection:changed(...)
  if not self.is_query then
    check.raise("tw.all() cannot take changed(); use tw.query()")
  end
  return narrow(self, native.host_changed, views.check_components("changed()", ...))
end

---@param taker string
---@param ... any
---@return tw.Access<any>[]
local function terms_of(taker, ...)
  local terms = { ... }
  for place = 1, select("#", ...) do
    terms[place] = views.access(taker, terms[place], "component")
  end
  return terms
end

local query = {}

---A system has at most one, and is called once for each batch. It is given a `tw.Query`.
---@param ... tw.View<any>|tw.Access<any>
---@return tw.Selection
function query.query(...)
  return new_selection(true, terms_of("tw.query()", ...), {})
end

---Every entity that matches, in each call: to count, sort or compare them. The system is given a `tw.Query`.
---@param ... tw.View<any>|tw.Access<any>
---@return tw.Selection
function query.all(...)
  return new_selection(false, terms_of("tw.all()", ...), {})
end

return query
