"""How far a fit can be trusted. Loading a model imports these records, so heavy imports wait until used."""
