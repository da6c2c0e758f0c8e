"""The analyses of a series. An entry here gets every input form, every output format and a batch route."""

from service.api.analyses import events, forecasting, modelling, reading, testing

ANALYSES = reading.ANALYSES | testing.ANALYSES | modelling.ANALYSES | forecasting.ANALYSES | events.ANALYSES
