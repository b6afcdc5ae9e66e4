"""The public tables of the benchmark, and their assignment to the development and held-out groups."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Source:
    """A table in an R package, or a CSV file in the Python package river."""

    name: str
    package: str
    dataset: str
    target: str
    task: Literal["classify", "regress"]
    row_count: int  # after removing rows without a target, and subsampling
    credit: str
    dropped_columns: str = ""  # identifiers, free text, dates and target leakage, separated by spaces


SOURCES = [
    Source("sonar", "mlbench", "Sonar", "Class", "classify", 208, "R. Paul Gorman and Terry Sejnowski (UCI)"),
    Source("glass", "mlbench", "Glass", "Type", "classify", 214,
           "B. German, Home Office Forensic Science Service (UCI)"),
    Source("house_votes", "mlbench", "HouseVotes84", "Class", "classify", 435,
           "Congressional Quarterly, donated by Jeff Schlimmer (UCI)"),
    Source("musk", "kernlab", "musk", "Class", "classify", 476,
           "T. Dietterich, R. Lathrop and T. Lozano-Pérez, Arris Pharmaceutical (UCI)"),
    Source("liver_patients", "mlr3data", "ilpd", "diseased", "classify", 583,
           "B. V. Ramana, M. S. P. Babu and N. B. Venkateswarlu (UCI)"),
    Source("soybean", "mlbench", "Soybean", "Class", "classify", 683, "R. S. Michalski and R. L. Chilausky (UCI)"),
    Source("german_credit", "caret", "GermanCredit", "Class", "classify", 1000, "Hans Hofmann (UCI)"),
    Source("orange_juice", "ISLR2", "OJ", "Purchase", "classify", 1070, "R. Stine, D. Foster and R. Waterman (1998)"),
    Source("phishing", "river", "phishing.csv.gz", "is_phishing", "classify", 1250,
           "N. Abdelhamid, A. Ayesh and F. Thabtah (UCI)"),
    Source("titanic", "mlr3data", "titanic", "survived", "classify", 891,
           "Encyclopedia Titanica, compiled by Thomas Cason", "name ticket cabin"),
    Source("leaves", "modeldata", "leaf_id_flavia", "species", "classify", 1907,
           "Flavia images by S. G. Wu and others; features by J. Lakshika and T. Talagala (2021)",
           "apex base shape denate_edge lobed_edge smooth_edge toothed_edge undulate_edge"),
    Source("image_segments", "river", "segment.csv.zip", "category", "classify", 2310,
           "Vision Group, University of Massachusetts (UCI)"),
    Source("mortgages", "AER", "HMDA", "deny", "classify", 2380,
           "Federal Reserve Bank of Boston, by way of Stock and Watson (2007)"),
    Source("chile_vote", "carData", "Chile", "vote", "classify", 2532, "FLACSO/Chile"),
    Source("health_insurance", "AER", "HealthInsurance", "insurance", "classify", 8802,
           "US Medical Expenditure Panel Survey, by way of Stock and Watson (2007)"),
    Source("householders", "kernlab", "income", "HOUSEHOLDER", "classify", 8753, "Impact Resources, Inc. (1987)"),

    Source("hitters", "ISLR2", "Hitters", "Salary", "regress", 263,
           "Sports Illustrated and the Baseball Encyclopedia, by way of StatLib"),
    Source("ozone", "mlbench", "Ozone", "V4", "regress", 361, "Leo Breiman and Jerome Friedman (1985)"),
    Source("card_balance", "ISLR2", "Credit", "Balance", "regress", 400,
           "simulated by G. James, D. Witten, T. Hastie and R. Tibshirani"),
    Source("boston", "ISLR2", "Boston", "medv", "regress", 506, "D. Harrison and D. Rubinfeld (1978)"),
    Source("biomass", "modeldata", "biomass", "HHV", "regress", 536,
           "S. Ghugare, S. Tiwary, V. Elangovan and S. Tambe (2013)", "sample dataset"),
    Source("car_prices", "modeldata", "car_prices", "Price", "regress", 804,
           "Shonda Kuiper (2008), from Kelley Blue Book"),
    Source("moneyball", "mlr3data", "moneyball", "rs", "regress", 1232,
           "Baseball-Reference, by way of MIT's The Analytics Edge", "w playoffs rankseason rankplayoffs"),
    Source("salaries", "modeldata", "stackoverflow", "Salary", "regress", 5594,
           "Stack Overflow's developer survey, prepared by Julia Silge"),
    Source("chicago_ridership", "modeldata", "Chicago", "ridership", "regress", 5698,
           "Chicago Transit Authority, prepared by Max Kuhn and Kjell Johnson", "date"),
    Source("deliveries", "modeldata", "deliveries", "time_to_delivery", "regress", 10012,
           "an unnamed restaurant, by way of R's modeldata"),
    Source("check_times", "modeldata", "check_times", "check_time", "regress", 13626,
           "CRAN, collected by Max Kuhn", "package status"),
    Source("hotel_rates", "modeldata", "hotel_rates", "avg_price_per_room", "regress", 15402,
           "N. Antonio, A. de Almeida and L. Nunes (2019)", "arrival_date"),
    Source("bike_sharing", "mlr3data", "bike_sharing", "count", "regress", 17379,
           "Hadi Fanaee-T and João Gama, from Capital Bikeshare (UCI)", "date"),
    Source("king_county", "mlr3data", "kc_housing", "price", "regress", 21613,
           "King County, Washington, by way of Kaggle", "date"),
    Source("visibility", "nycflights13", "weather", "visib", "regress", 26115,
           "Iowa Environmental Mesonet, packaged by Hadley Wickham", "year time_hour"),
    Source("flight_delays", "nycflights13", "flights", "arr_delay", "regress", 30000,
           "US Bureau of Transportation Statistics, packaged by Hadley Wickham",
           "year arr_time air_time flight tailnum time_hour"),
]  # fmt: skip

# The assignment was fixed before any model was trained: sort by task and row count, and alternate.
_SORTED_SOURCES = sorted(SOURCES, key=lambda source: (source.task, source.row_count))
GROUPS = {"development": _SORTED_SOURCES[0::2], "held-out": _SORTED_SOURCES[1::2]}
