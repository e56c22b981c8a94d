"""The 22 PDS-H queries, with the validation parameters of TPC-H, from which they derive.

Each gives its rows before the final sort and limit; `_pdsh.py` lists those. Prices may be Float64 or Decimal.
"""

from datetime import date

import polars as pl
from polars import col

from ._suite import Tables

REVENUE = col("l_extendedprice") * (1 - col("l_discount"))


def _during(column: str, start: date, end: date) -> pl.Expr:
    return col(column).is_between(start, end, closed="left")


def _nations_of(tables: Tables, region: str) -> pl.LazyFrame:
    regions = tables["region"].filter(col("r_name") == region)
    return tables["nation"].join(regions, left_on="n_regionkey", right_on="r_regionkey")


def _suppliers_in(tables: Tables, nation: str) -> pl.LazyFrame:
    nations = tables["nation"].filter(col("n_name") == nation)
    return tables["supplier"].join(nations, left_on="s_nationkey", right_on="n_nationkey")


def pricing_summary(tables: Tables) -> pl.LazyFrame:
    return (
        tables["lineitem"]
        .filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=col("l_quantity").sum(),
            sum_base_price=col("l_extendedprice").sum(),
            sum_disc_price=REVENUE.sum(),
            sum_charge=(REVENUE * (1 + col("l_tax"))).sum(),
            avg_qty=col("l_quantity").mean(),
            avg_price=col("l_extendedprice").mean(),
            avg_disc=col("l_discount").mean(),
            count_order=pl.len(),
        )
    )


def minimum_cost_supplier(tables: Tables) -> pl.LazyFrame:
    suppliers = tables["supplier"].join(_nations_of(tables, "EUROPE"), left_on="s_nationkey", right_on="n_nationkey")
    offers = (
        tables["part"]
        .filter(col("p_size") == 15, col("p_type").str.ends_with("BRASS"))
        .join(tables["partsupp"], left_on="p_partkey", right_on="ps_partkey")
        .join(suppliers, left_on="ps_suppkey", right_on="s_suppkey")
    )
    cheapest = offers.group_by("p_partkey").agg(col("ps_supplycost").min())
    return offers.join(cheapest, on=["p_partkey", "ps_supplycost"]).select(
        "s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment"
    )


def shipping_priority(tables: Tables) -> pl.LazyFrame:
    day = date(1995, 3, 15)
    orders = (
        tables["orders"]
        .filter(col("o_orderdate") < day)
        .join(tables["customer"].filter(col("c_mktsegment") == "BUILDING"), left_on="o_custkey", right_on="c_custkey")
    )
    return (
        tables["lineitem"]
        .filter(col("l_shipdate") > day)
        .join(orders, left_on="l_orderkey", right_on="o_orderkey")
        .group_by("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=REVENUE.sum())
        .select("l_orderkey", "revenue", "o_orderdate", "o_shippriority")
    )


def order_priority(tables: Tables) -> pl.LazyFrame:
    late = tables["lineitem"].filter(col("l_commitdate") < col("l_receiptdate"))
    return (
        tables["orders"]
        .filter(_during("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
        .join(late, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .group_by("o_orderpriority")
        .agg(order_count=pl.len())
    )


def local_supplier_volume(tables: Tables) -> pl.LazyFrame:
    return (
        tables["customer"]
        .join(_nations_of(tables, "ASIA"), left_on="c_nationkey", right_on="n_nationkey")
        .join(tables["orders"], left_on="c_custkey", right_on="o_custkey")
        .filter(_during("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
        .join(tables["lineitem"], left_on="o_orderkey", right_on="l_orderkey")
        .join(tables["supplier"], left_on=["l_suppkey", "c_nationkey"], right_on=["s_suppkey", "s_nationkey"])
        .group_by("n_name")
        .agg(revenue=REVENUE.sum())
    )


def revenue_change(tables: Tables) -> pl.LazyFrame:
    return (
        tables["lineitem"]
        .filter(
            _during("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)),
            col("l_discount").is_between(0.05, 0.07),
            col("l_quantity") < 24,
        )
        .select(revenue=(col("l_extendedprice") * col("l_discount")).sum())
    )


def volume_shipping(tables: Tables) -> pl.LazyFrame:
    nations = tables["nation"].filter(col("n_name").is_in(["FRANCE", "GERMANY"]))
    suppliers = tables["supplier"].join(
        nations.select(s_nationkey="n_nationkey", supp_nation="n_name"), on="s_nationkey"
    )
    customers = tables["customer"].join(
        nations.select(c_nationkey="n_nationkey", cust_nation="n_name"), on="c_nationkey"
    )
    orders = tables["orders"].join(customers, left_on="o_custkey", right_on="c_custkey")
    return (
        tables["lineitem"]
        .filter(col("l_shipdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .join(suppliers, left_on="l_suppkey", right_on="s_suppkey")
        .join(orders, left_on="l_orderkey", right_on="o_orderkey")
        .filter(col("supp_nation") != col("cust_nation"))
        .group_by("supp_nation", "cust_nation", l_year=col("l_shipdate").dt.year())
        .agg(revenue=REVENUE.sum())
    )


def market_share(tables: Tables) -> pl.LazyFrame:
    customers = tables["customer"].join(
        _nations_of(tables, "AMERICA").select("n_nationkey"), left_on="c_nationkey", right_on="n_nationkey"
    )
    return (
        tables["part"]
        .filter(col("p_type") == "ECONOMY ANODIZED STEEL")
        .join(tables["lineitem"], left_on="p_partkey", right_on="l_partkey")
        .join(tables["orders"], left_on="l_orderkey", right_on="o_orderkey")
        .filter(col("o_orderdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .join(customers, left_on="o_custkey", right_on="c_custkey")
        .join(tables["supplier"], left_on="l_suppkey", right_on="s_suppkey")
        .join(tables["nation"], left_on="s_nationkey", right_on="n_nationkey")
        .group_by(o_year=col("o_orderdate").dt.year())
        .agg(mkt_share=pl.when(col("n_name") == "BRAZIL").then(REVENUE).otherwise(0).sum() / REVENUE.sum())
    )


def product_profit(tables: Tables) -> pl.LazyFrame:
    return (
        tables["part"]
        .filter(col("p_name").str.contains("green"))
        .join(tables["partsupp"], left_on="p_partkey", right_on="ps_partkey")
        .join(tables["supplier"], left_on="ps_suppkey", right_on="s_suppkey")
        .join(tables["nation"], left_on="s_nationkey", right_on="n_nationkey")
        .join(tables["lineitem"], left_on=["p_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"])
        .join(tables["orders"], left_on="l_orderkey", right_on="o_orderkey")
        .group_by(nation="n_name", o_year=col("o_orderdate").dt.year())
        .agg(sum_profit=(REVENUE - col("ps_supplycost") * col("l_quantity")).sum())
    )


def returned_items(tables: Tables) -> pl.LazyFrame:
    orders = tables["orders"].filter(_during("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
    returns = tables["lineitem"].filter(col("l_returnflag") == "R")
    return (
        tables["customer"]
        .join(orders, left_on="c_custkey", right_on="o_custkey")
        .join(returns, left_on="o_orderkey", right_on="l_orderkey")
        .join(tables["nation"], left_on="c_nationkey", right_on="n_nationkey")
        .group_by("c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment")
        .agg(revenue=REVENUE.sum())
        .select("c_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment")
    )


def important_stock(tables: Tables, fraction: float) -> pl.LazyFrame:
    stock = tables["partsupp"].join(_suppliers_in(tables, "GERMANY"), left_on="ps_suppkey", right_on="s_suppkey")
    value = (col("ps_supplycost") * col("ps_availqty")).sum()
    return (
        stock.group_by("ps_partkey")
        .agg(value=value)
        .join(stock.select(threshold=value * fraction), how="cross")
        .filter(col("value") > col("threshold"))
        .select("ps_partkey", "value")
    )


def shipping_modes(tables: Tables) -> pl.LazyFrame:
    urgent = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    return (
        tables["lineitem"]
        .filter(
            col("l_shipmode").is_in(["MAIL", "SHIP"]),
            col("l_commitdate") < col("l_receiptdate"),
            col("l_shipdate") < col("l_commitdate"),
            _during("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)),
        )
        .join(tables["orders"], left_on="l_orderkey", right_on="o_orderkey")
        .group_by("l_shipmode")
        .agg(high_line_count=urgent.sum(), low_line_count=(~urgent).sum())
    )


def customer_distribution(tables: Tables) -> pl.LazyFrame:
    orders = tables["orders"].filter(~col("o_comment").str.contains("special.*requests"))
    return (
        tables["customer"]
        .join(orders, left_on="c_custkey", right_on="o_custkey", how="left")
        .group_by("c_custkey")
        .agg(c_count=col("o_orderkey").count())
        .group_by("c_count")
        .agg(custdist=pl.len())
    )


def promotion_effect(tables: Tables) -> pl.LazyFrame:
    promoted = pl.when(col("p_type").str.starts_with("PROMO")).then(REVENUE).otherwise(0)
    return (
        tables["lineitem"]
        .filter(_during("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
        .join(tables["part"], left_on="l_partkey", right_on="p_partkey")
        .select(promo_revenue=100 * promoted.sum() / REVENUE.sum())
    )


def top_supplier(tables: Tables) -> pl.LazyFrame:
    best = (
        tables["lineitem"]
        .filter(_during("l_shipdate", date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(total_revenue=REVENUE.sum())
        .filter(col("total_revenue") == col("total_revenue").max())
    )
    return (
        tables["supplier"]
        .join(best, left_on="s_suppkey", right_on="l_suppkey")
        .select("s_suppkey", "s_name", "s_address", "s_phone", "total_revenue")
    )


def part_suppliers(tables: Tables) -> pl.LazyFrame:
    criticised = tables["supplier"].filter(col("s_comment").str.contains("Customer.*Complaints"))
    return (
        tables["part"]
        .filter(
            col("p_brand") != "Brand#45",
            ~col("p_type").str.starts_with("MEDIUM POLISHED"),
            col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]),
        )
        .join(tables["partsupp"], left_on="p_partkey", right_on="ps_partkey")
        .join(criticised, left_on="ps_suppkey", right_on="s_suppkey", how="anti")
        .group_by("p_brand", "p_type", "p_size")
        .agg(supplier_cnt=col("ps_suppkey").n_unique())
    )


def small_quantity_revenue(tables: Tables) -> pl.LazyFrame:
    parts = tables["part"].filter(col("p_brand") == "Brand#23", col("p_container") == "MED BOX")
    lines = tables["lineitem"].join(parts, left_on="l_partkey", right_on="p_partkey")
    thresholds = lines.group_by("l_partkey").agg(threshold=0.2 * col("l_quantity").mean())
    return (
        lines.join(thresholds, on="l_partkey")
        .filter(col("l_quantity") < col("threshold"))
        .select(avg_yearly=col("l_extendedprice").sum() / 7.0)
    )


def large_volume_customers(tables: Tables) -> pl.LazyFrame:
    large = tables["lineitem"].group_by("l_orderkey").agg(col("l_quantity").sum()).filter(col("l_quantity") > 300)
    return (
        tables["orders"]
        .join(large, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .join(tables["lineitem"], left_on="o_orderkey", right_on="l_orderkey")
        .join(tables["customer"], left_on="o_custkey", right_on="c_custkey")
        .group_by("c_name", col("o_custkey").alias("c_custkey"), "o_orderkey", "o_orderdate", "o_totalprice")
        .agg(sum_qty=col("l_quantity").sum())
    )


def discounted_revenue(tables: Tables) -> pl.LazyFrame:
    def offer(brand: str, containers: list[str], least_quantity: int, largest_size: int) -> pl.Expr:
        return (
            (col("p_brand") == brand)
            & col("p_container").is_in(containers)
            & col("l_quantity").is_between(least_quantity, least_quantity + 10)
            & col("p_size").is_between(1, largest_size)
        )

    return (
        tables["lineitem"]
        .filter(col("l_shipmode").is_in(["AIR", "AIR REG"]), col("l_shipinstruct") == "DELIVER IN PERSON")
        .join(tables["part"], left_on="l_partkey", right_on="p_partkey")
        .filter(
            offer("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
            | offer("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
            | offer("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
        )
        .select(revenue=REVENUE.sum())
    )


def part_promotion(tables: Tables) -> pl.LazyFrame:
    parts = tables["part"].filter(col("p_name").str.starts_with("forest"))
    shipped = (
        tables["lineitem"]
        .filter(_during("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("l_partkey", "l_suppkey")
        .agg(shipped=col("l_quantity").sum())
    )
    surplus = (
        tables["partsupp"]
        .join(parts, left_on="ps_partkey", right_on="p_partkey", how="semi")
        .join(shipped, left_on=["ps_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"])
        .filter(col("ps_availqty") > 0.5 * col("shipped"))
    )
    return (
        _suppliers_in(tables, "CANADA")
        .join(surplus, left_on="s_suppkey", right_on="ps_suppkey", how="semi")
        .select("s_name", "s_address")
    )


def waiting_suppliers(tables: Tables) -> pl.LazyFrame:
    lines = tables["lineitem"].select("l_orderkey", "l_suppkey")
    late = tables["lineitem"].filter(col("l_receiptdate") > col("l_commitdate")).select("l_orderkey", "l_suppkey")
    finished = tables["orders"].filter(col("o_orderstatus") == "F")
    waits = late.join(_suppliers_in(tables, "SAUDI ARABIA"), left_on="l_suppkey", right_on="s_suppkey").join(
        finished, left_on="l_orderkey", right_on="o_orderkey"
    )

    def with_another_supplier(others: pl.LazyFrame) -> pl.LazyFrame:
        return waits.join(others, on="l_orderkey").filter(col("l_suppkey") != col("l_suppkey_right"))

    return (
        waits.join(with_another_supplier(lines), on=["l_orderkey", "l_suppkey"], how="semi")
        .join(with_another_supplier(late), on=["l_orderkey", "l_suppkey"], how="anti")
        .group_by("s_name")
        .agg(numwait=pl.len())
    )


def sales_opportunity(tables: Tables) -> pl.LazyFrame:
    customers = (
        tables["customer"]
        .with_columns(cntrycode=col("c_phone").str.slice(0, 2))
        .filter(col("cntrycode").is_in(["13", "31", "23", "29", "30", "18", "17"]))
    )
    average = customers.filter(col("c_acctbal") > 0).select(average=col("c_acctbal").mean())
    return (
        customers.join(average, how="cross")
        .filter(col("c_acctbal") > col("average"))
        .join(tables["orders"], left_on="c_custkey", right_on="o_custkey", how="anti")
        .group_by("cntrycode")
        .agg(numcust=pl.len(), totacctbal=col("c_acctbal").sum())
    )
