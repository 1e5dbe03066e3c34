"""The public names. `__init__.py` reads this list, and imports each name on its first use."""

from orebody import spark as spark
from orebody.association import Itemsets as Itemsets
from orebody.association import Rules as Rules
from orebody.association import association_rules as association_rules
from orebody.association import frequent_itemsets as frequent_itemsets
from orebody.association import measure as measure
from orebody.clusters import DBSCAN as DBSCAN
from orebody.clusters import HDBSCAN as HDBSCAN
from orebody.clusters import Agglomerative as Agglomerative
from orebody.clusters import ColumnGroups as ColumnGroups
from orebody.clusters import Divisive as Divisive
from orebody.clusters import KMeans as KMeans
from orebody.clusters import KMedoids as KMedoids
from orebody.clusters import Mixture as Mixture
from orebody.clusters import Profile as Profile
from orebody.clusters import SequenceClustering as SequenceClustering
from orebody.clusters import group_columns as group_columns
from orebody.data.baskets import Baskets as Baskets
from orebody.data.reading.tables import read_table as read_table
from orebody.data.sequences import Sequences as Sequences
from orebody.evaluation import Evaluation as Evaluation
from orebody.evaluation import evaluate as evaluate
from orebody.export.model_file import load as load
from orebody.runtime.errors import DataWarning as DataWarning
from orebody.runtime.errors import InputError as InputError
from orebody.runtime.errors import TooManyResults as TooManyResults
from orebody.sequence import Patterns as Patterns
from orebody.sequence import SequentialRules as SequentialRules
from orebody.sequence import sequential_patterns as sequential_patterns
from orebody.sequence import sequential_rules as sequential_rules
from orebody.trees import C45Classifier as C45Classifier
from orebody.trees import C50Classifier as C50Classifier
from orebody.trees import CARTClassifier as CARTClassifier
from orebody.trees import CARTRegressor as CARTRegressor
from orebody.trees import CHAIDClassifier as CHAIDClassifier
from orebody.trees import CHAIDRegressor as CHAIDRegressor
from orebody.trees import ID3Classifier as ID3Classifier
from orebody.trees import PrismClassifier as PrismClassifier

__version__: str
