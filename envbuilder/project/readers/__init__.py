"""One reader for each kind of dependency file. Each reader adds what it finds to a `Project`."""
