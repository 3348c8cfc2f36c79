from cellwright_models.gauge.presentation import Presentation

PRESENTATION = Presentation()
