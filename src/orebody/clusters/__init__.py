"""Clustering: scikit-learn estimators that take text columns and missing values."""

from orebody.clusters.centres.kmeans import KMeans
from orebody.clusters.centres.kmedoids import KMedoids
from orebody.clusters.chains.sequence_clustering import SequenceClustering
from orebody.clusters.density.dbscan import DBSCAN
from orebody.clusters.density.hdbscan import HDBSCAN
from orebody.clusters.hierarchies.agglomerative import Agglomerative
from orebody.clusters.hierarchies.columns import ColumnGroups, group_columns
from orebody.clusters.hierarchies.divisive import Divisive
from orebody.clusters.mixtures.mixture import Mixture
from orebody.clusters.profiles.profile import Profile

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "Agglomerative",
    "ColumnGroups",
    "Divisive",
    "KMeans",
    "KMedoids",
    "Mixture",
    "Profile",
    "SequenceClustering",
    "group_columns",
]
