return { "Ann", "Bob" }
